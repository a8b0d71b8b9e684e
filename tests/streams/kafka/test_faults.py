"""Every event takes effect once, whatever happens to the workers and the broker."""

import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from support.broker import QUICK_ABORTS, Broker
from support.deployment import QUICK, Deployment
from support.exactness import assert_exact, differences, traffic
from support.faulty_worker import BROKE_A_SEND, COMMIT_STEPS, LOCAL_STEP, with_fault
from support.waiting import wait_for
from support.web import metric
from support.workers import CLICKWISE


@contextmanager
def load(deployment, sent):
    """Send events all through the block, and add them to `sent`."""
    done, producer = threading.Event(), deployment.broker.producer()

    def send():
        while not done.wait(0.1):
            events = traffic(len(sent), 30)
            deployment.send(events, producer=producer)
            sent.extend(events)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def send_more(deployment, sent, count=300):
    events = traffic(len(sent), count)
    deployment.send(events)
    sent += events


def restart_whole(worker):
    worker.kill()
    worker.command = CLICKWISE
    return worker.start().wait_ready()


def is_frozen(worker):
    return (
        subprocess.check_output(["ps", "-o", "stat=", "-p", str(worker.process.pid)]).strip().startswith(b"T")
    )


@pytest.mark.parametrize("stage", ["intake", "user", "item"])
def test_kill_9_after_each_step_of_a_commit(deployment, stage):
    deployment.broker.create_topic(deployment.topic("events"), 3)
    worker, sent = deployment.worker(), []
    for step in COMMIT_STEPS if stage == "intake" else (*COMMIT_STEPS, LOCAL_STEP):
        send_more(deployment, sent)
        with_fault(worker, stage=stage, after=step, signal="SIGKILL").start()
        assert worker.process.wait(300) == -signal.SIGKILL, worker.log()
    restart_whole(worker)
    assert_exact(deployment, sent)
    assert {event["user"] for event in sent if event["kind"] == "click"} <= deployment.lists().keys()


def test_without_the_guard_the_same_fault_shows(deployment):
    deployment.broker.create_topic(deployment.topic("events"), 3)
    worker, sent = deployment.worker(), []
    send_more(deployment, sent)
    with_fault(worker, stage="intake", after="_produce", signal="SIGKILL").start().process.wait(300)
    with_fault(worker, count_aborted=True).start().wait_ready()
    deployment.settle()
    assert differences(worker, sent)


def test_workers_join_leave_die_and_lose_their_disks_under_load(deployment):
    deployment.settings |= {"kafka.partitions": 2, "kafka.item_partitions": 2}
    (first,), sent = deployment.start(), []
    with load(deployment, sent):
        second, third = deployment.start(2)  # more workers than partitions
    assert_exact(deployment, sent)
    with load(deployment, sent):
        assert first.stop() == 0
    assert_exact(deployment, sent)
    with load(deployment, sent):
        second.kill()
    assert_exact(deployment, sent)
    with load(deployment, sent):
        third.kill()
        shutil.rmtree(third.state)
        third.start().wait_ready()
    assert_exact(deployment, sent)
    assert deployment.lists()


def test_a_frozen_worker_wakes_after_it_was_replaced(deployment):
    (steady,), sent = deployment.start(), []
    frozen = deployment.worker()
    for step in ("computing", "_produce", "_pass_fence"):
        with_fault(frozen, stage="user", after=step, signal="SIGSTOP").start()
        with load(deployment, sent):
            wait_for(lambda: is_frozen(frozen), frozen.log, 300)
        deployment.settle()
        send_more(deployment, sent)
        deployment.settle()
        joins = frozen.log().count("Assigned")
        frozen.process.send_signal(signal.SIGCONT)
        wait_for(lambda joins=joins: frozen.log().count("Assigned") > joins, frozen.log)
        send_more(deployment, sent)
        assert_exact(deployment, sent)
        assert frozen.stop() == 0
    # What the changelog holds is right too, not only the survivor's disk.
    assert steady.stop() == 0
    deployment.start()
    assert_exact(deployment, sent)
    assert deployment.lists()


def test_failed_sends(deployment):
    worker, sent = with_fault(deployment.worker(), break_sends=0.08).start().wait_ready(), []
    with load(deployment, sent):
        wait_for(lambda: worker.log().count(BROKE_A_SEND) >= 8, worker.log)
    assert_exact(deployment, sent)
    assert "Traceback" not in worker.log()
    assert deployment.lists()


def test_restore_from_compacted_changelogs(deployment):
    broker, sent = deployment.broker, []
    eager = {"cleanup.policy": "compact", "segment.ms": 200, "min.cleanable.dirty.ratio": 0.01}
    broker.create_topic(deployment.topic("users"), 4, eager)
    broker.create_topic(deployment.topic("model"), 1, eager)

    def compacted(suffix):
        firsts = {}
        for message in broker.read(deployment.topic(suffix)):
            if message.key() == b"\0position":
                firsts.setdefault(message.partition(), message.offset())
        return firsts and min(firsts.values()) > 50

    (worker,) = deployment.start()
    with load(deployment, sent):
        wait_for(lambda: compacted("users") and compacted("model"), "compaction", every=1)
    worker.kill()
    shutil.rmtree(worker.state)
    restart_whole(worker)
    assert_exact(deployment, sent)


def test_a_broker_restart_is_waited_out(tmp_path):
    with (
        Broker(tmp_path / "kafka", QUICK_ABORTS) as broker,
        Deployment(broker, tmp_path, QUICK) as deployment,
    ):
        workers, sent = deployment.start(2), []
        send_more(deployment, sent)
        deployment.settle()
        send_more(deployment, sent, 5000)
        broker.kill()
        wait_for(lambda: all("Cannot reach Kafka" in worker.log() for worker in workers))
        assert workers[0].get("/v1/trending")
        assert workers[0].request("POST", "/v1/events", {"user": "unsure", "item": "unsure"})[0] == 503
        broker.start()
        send_more(deployment, sent)
        assert_exact(deployment, sent, workers)
        assert workers[0].request("POST", "/v1/events", {"user": "taken", "item": "i1"})[0] // 100 == 2
        broker.kill()
        assert workers[1].stop() == 0


def test_the_broker_aborts_a_transaction_that_times_out_while_it_restarts(tmp_path):
    """Of Kafka alone. On a version that fails this, the test above hangs now and then."""
    with Broker(tmp_path / "kafka", QUICK_ABORTS) as broker:
        broker.create_topic("open", 1)
        producer = broker.producer(**{"transactional.id": "open", "transaction.timeout.ms": 8000})
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce("open", b"never committed")
        producer.flush()
        broker.kill()
        (segment,) = tmp_path.glob("kafka/data/open-0/*.log")
        size = segment.stat().st_size
        broker.start()
        wait_for(lambda: segment.stat().st_size > size, "the abort marker")


def test_sigterm_drains(deployment):
    (worker,), sent = deployment.start(), []
    with load(deployment, sent):
        wait_for(lambda: len(sent) > 300)
        assert worker.stop() == 0
    assert (
        deployment.unread(deployment.topic("by-user")) == deployment.unread(deployment.topic("by-item")) == 0
    )
    restart_whole(worker)
    assert_exact(deployment, sent)


@pytest.mark.parametrize("stage", ["user", "item", "agent"])
def test_a_bug_stops_the_worker_and_loses_nothing(deployment, stage):
    worker, sent = with_fault(deployment.worker(), raise_in=stage).start().wait_ready(), []
    send_more(deployment, sent)
    assert worker.process.wait(120) == 1
    assert "Error: The worker stopped on an unexpected error: ZeroDivisionError" in worker.log()
    assert "RuntimeError" not in worker.log()
    restart_whole(worker)
    assert_exact(deployment, sent)


def test_a_bug_in_timed_work_is_shown_and_stops_nothing(deployment):
    worker, sent = with_fault(deployment.worker(), raise_in="sweep").start().wait_ready(), []
    send_more(deployment, sent)
    assert_exact(deployment, sent, [worker])
    wait_for(lambda: metric(worker, "clickwise_failing_chores", chore="sweep") == 4, worker.log)


def test_a_full_disk_stops_the_worker_and_loses_nothing(deployment):
    (worker,), sent = deployment.start(), []
    worker.stop()  # compiled kernels are cached by now, and could not be under the limit
    worker.settings["storage.memory_mb"] = 16
    with_fault(worker, max_file_bytes=150_000).start().wait_ready()
    while worker.running():
        assert len(sent) < 300_000
        events = traffic(len(sent), 10_000, users=3000, items=3000)
        deployment.send(events)
        sent += events
        wait_for(lambda: not worker.running() or not deployment.unread(deployment.topic("events")))
    assert worker.process.returncode == 1
    assert f"Error: The state in {worker.state}" in worker.log()
    restart_whole(worker)
    assert_exact(deployment, sent)
