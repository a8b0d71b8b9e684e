import pytest

from support.deployment import QUICK, Deployment


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker, tmp_path, dict(QUICK)) as running:
        yield running
