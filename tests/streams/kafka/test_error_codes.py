import subprocess

import pytest

from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.kafka.transport.error_codes import NAMES, RETRIABLE, InterruptionError, check
from support.broker import jars

LISTING = """
class Listing {
    public static void main(String[] arguments) {
        for (var one : org.apache.kafka.common.protocol.Errors.values())
            System.out.println(one.code() + " " + one.name() + " "
                + (one.exception() instanceof org.apache.kafka.common.errors.RetriableException));
    }
}
"""


def test_the_table_is_kafkas_own(tmp_path):
    (source := tmp_path / "Listing.java").write_text(LISTING)
    rows = [
        line.split()
        for line in subprocess.check_output(["java", "-cp", jars(), source], text=True).splitlines()
    ]
    assert {int(code) for code, _, retriable in rows if retriable == "true"} == RETRIABLE
    assert NAMES.items() <= {(int(code), name) for code, name, _ in rows}


@pytest.mark.parametrize(
    ("code", "retried"), [(13, True), (78, True), (90, True), (76, False), (87, False), (999, False)]
)
def test_an_error_is_retried_only_if_that_can_help(code, retried):
    with pytest.raises(ClickwiseError, match=f"code {code}") as raised:
        check(code, "writing")
    assert isinstance(raised.value, InterruptionError) == retried
