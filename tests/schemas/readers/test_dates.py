import json
from datetime import UTC, datetime

import pytest

from clickwise.schemas.errors import WrongCallError
from support.reading import read, written

MOMENTS = [datetime(2024, 1, 2, 0, 5, tzinfo=UTC), datetime(2024, 7, 23, 15, 30, tzinfo=UTC)]
EXPECTED = [int(moment.timestamp() * 1000) for moment in MOMENTS]


@pytest.fixture(params=["csv", "json"])
def times(request, tmp_path):
    def times(texts, **input):
        if request.param == "csv":
            content = "user;item;time\n" + "".join(f"u;i;{text}\n" for text in texts)
        else:
            content = "\n".join(json.dumps({"user": "u", "item": "i", "time": text}) for text in texts)
        events, rejects = read(written(tmp_path, content), **input)
        assert not rejects
        return [event.time for event in events]

    return times


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M",
        "%Y/%m/%d %H:%M:%S.%f",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M:%S",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S %z",
        "%Y%m%d%H%M%S",
    ],
)
def test_common_spellings_need_no_flag(times, pattern):
    assert times([moment.strftime(pattern) for moment in MOMENTS]) == EXPECTED


@pytest.mark.parametrize("scale", [0.001, 1, 1000, 1_000_000])
def test_every_epoch_unit(times, scale):
    assert times([ms * scale for ms in EXPECTED]) == EXPECTED


def test_units_may_change_within_a_file(times):
    assert times([EXPECTED[0] // 1000, EXPECTED[1] * 1000]) == EXPECTED


@pytest.mark.parametrize(
    ("texts", "advice", "input"),
    [
        (["02/01/2024 00:05"], "--date-format day-first", {"date_format": "day-first"}),
        (["1/2/2024 0:05"], "--date-format month-first", {"date_format": "month-first"}),
        (["1-2 0:05", "7-23 15:30"], "--year", {"year": 2024}),
        ([45293.00347222, 45496.64583333], "--date-format excel", {"date_format": "excel"}),
    ],
)
def test_an_ambiguous_date_names_the_flag(times, texts, advice, input):
    with pytest.raises(WrongCallError, match=advice):
        times(texts)
    assert times(texts, **input) == EXPECTED[: len(texts)]


def test_a_pattern_and_a_time_zone(times):
    assert times(["002 00h05"], date_format="%j %Hh%M", year=2024) == EXPECTED[:1]
    assert times(["2024-01-02 01:05", "2024-07-23 17:30"], timezone="Europe/Paris") == EXPECTED
    assert times(["2024-01-02T00:05Z"], timezone="Europe/Paris") == EXPECTED[:1]


def test_date_and_time_in_two_columns(tmp_path):
    events, _ = read(written(tmp_path, "user,item,Date,Time\nu,i,02/01/2024,00:05\nu,i,23/07/2024,3:30 PM"))
    assert [event.time for event in events] == EXPECTED
