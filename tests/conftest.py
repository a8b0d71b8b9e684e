import pytest

from support.broker import QUICK_ABORTS, Broker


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
