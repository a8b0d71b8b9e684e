import inspect

import pytest

from support.broker import QUICK_ABORTS, Broker
from support.deployment import QUICK, Deployment

MARKED_BY = {"kafka": {"Broker", "ThreeBrokers"}, "slow": {"Worker", "subprocess", "chromium"}}


def pytest_itemcollected(item):
    """Marks a test by what it, its fixtures and their helpers name, so that no mark can be forgotten."""
    fixtures = [one.func for stack in item._fixtureinfo.name2fixturedefs.values() for one in stack]
    names = set().union(*(_names(inspect.unwrap(one)) for one in [item.function, *fixtures]))
    for mark, signs in MARKED_BY.items():
        if names & signs:
            item.add_marker(mark)


def _names(function):
    """The global names that a function reaches within its module."""
    names, waiting = set(), [function.__code__]
    while waiting:
        code = waiting.pop()
        helpers = (inspect.unwrap(function.__globals__.get(name)) for name in set(code.co_names) - names)
        waiting += [one.__code__ for one in helpers if inspect.isfunction(one)]
        waiting += filter(inspect.iscode, code.co_consts)
        names.update(code.co_names)
    return names


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One real Kafka node for all tests. Each test takes its own `unique_name()`."""
    quick_cleaning = {
        "log.cleaner.backoff.ms": 500,
        "log.segment.delete.delay.ms": 500,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
    }
    with Broker(tmp_path_factory.mktemp("kafka"), quick_cleaning | QUICK_ABORTS) as running:
        yield running


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker, tmp_path, dict(QUICK)) as running:
        yield running


@pytest.fixture(autouse=True)
def no_chore_fails(caplog):
    """A service outlasts a chore that raises. A test must not."""
    yield
    assert not [one.exc_text for one in caplog.get_records("call") if one.name.endswith(".chores")]
