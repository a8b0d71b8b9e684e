"""`clickwise` with a fault built in. Run as a script, with the fault as its first argument.

A fault is JSON. {"stage", "after", "signal"} sends the process that signal after a step of a commit, the
first time that a commit holds events. {"break_sends": share} cuts connections just after a write.
{"max_file_bytes": n} acts as a full disk. {"raise_in": stage, "sweep" or "agent"} is a bug,
and {"poison": true} one that a few records meet. {"count_aborted": true}
switches off the guard that keeps aborted records from counting. {"always_behind": true} is a backlog that
never ends, and with {"teach_again": true} its facts are sent again after a crash. {"interrupt": stage} fails
every commit of that stage.
"""

import json
import os
import random
import resource
import signal
import sys

COMMIT_STEPS = ("_begin", "_produce", "_pass_fence", "_end")
LOCAL_STEP = "store"
BROKE_A_SEND = "cut a connection"


def with_fault(worker, **fault):
    worker.command = [sys.executable, __file__, json.dumps(fault)]
    return worker


def _signal_after(stage, step, name):
    from clickwise.streams.kafka.changelogs import ChangelogStore
    from clickwise.streams.kafka.transport.transactions import Transactor
    from clickwise.streams.state.rule_record import version_key

    armed, fired = [], []
    commit = Transactor.commit

    def fire():
        if armed and not fired:
            fired.append(True)
            os.kill(os.getpid(), getattr(signal, name))

    async def arming_commit(self, outputs, positions):
        # More than a position for each input partition: the transaction carries real work.
        # The first version of the rules is not the work that these faults are aimed at.
        keys = [key for rows in outputs.values() for key, _ in rows]
        if self.id.endswith(stage) and len(keys) > len(positions) and version_key(1) not in keys:
            armed.append(True)
            if step == "computing":
                fire()
        return await commit(self, outputs, positions)

    Transactor.commit = arming_commit
    if step in COMMIT_STEPS:
        original = getattr(Transactor, step)

        async def faulty_step(self, *arguments):
            result = await original(self, *arguments)
            if self.id.endswith(stage):
                fire()
            return result

        setattr(Transactor, step, faulty_step)
    elif step == LOCAL_STEP:
        apply = ChangelogStore.apply

        def faulty_apply(self, *arguments, **options):
            apply(self, *arguments, **options)
            if self.changelog.topic.endswith({"user": "users", "item": "model"}[stage]):
                self.flush()
                self.disk._db.flush()
                fire()

        ChangelogStore.apply = faulty_apply


def _break_sends(share):
    from aiokafka.conn import AIOKafkaConnection

    send, rng = AIOKafkaConnection.send, random.Random(0)

    def faulty_send(self, request, **options):
        answer = send(self, request, **options)
        if type(request).__name__ in ("Produce", "TxnOffsetCommit", "EndTxnRequest") and rng.random() < share:
            print(BROKE_A_SEND, flush=True)
            self._writer.transport.close()
        return answer

    AIOKafkaConnection.send = faulty_send


def _raise_in(stage):
    from clickwise.streams.kafka.processors.items import ItemStage
    from clickwise.streams.kafka.processors.users import UserStage
    from clickwise.streams.kafka.transport.faust_app import Delivery
    from clickwise.streams.serving.warm_up import warm_up

    warm_up()
    if stage == "agent":
        enter = Delivery.__enter__
        Delivery.__enter__ = lambda self: (
            1 / 0 if self.batch and self.processor.stage == "user" else enter(self)
        )
        return
    places = {"user": (UserStage, "_take"), "item": (ItemStage, "_learned"), "sweep": (UserStage, "_sweep")}
    setattr(*places[stage], lambda *_: 1 / 0)


def _interrupt_commits(stage):
    from clickwise.streams.kafka.transport.error_codes import InterruptionError
    from clickwise.streams.kafka.transport.transactions import Transactor
    from clickwise.streams.state.rule_record import version_key

    commit, started = Transactor.commit, []

    async def failing_commit(self, outputs, positions):
        if self.id.endswith(stage) and started:
            raise InterruptionError("Kafka has too few replicas.")
        ends = await commit(self, outputs, positions)
        # A worker is not ready before the first version of the rules is committed.
        started.extend(key for rows in outputs.values() for key, _ in rows if key == version_key(1))
        return ends

    Transactor.commit = failing_commit


def _raise_on_poison():
    """Each step raises, after doing its work, if its input names that step's poison."""
    from clickwise.streams.intake.stage import Intake
    from clickwise.streams.items.stage import ItemStage
    from clickwise.streams.model.model import Model
    from clickwise.streams.users.stage import UserStage

    def poison(owner, method, name, look):
        original = getattr(owner, method)

        def faulty(self, *arguments):
            result = original(self, *arguments)
            if f"poison-{name}" in repr(look(*arguments)):
                raise ZeroDivisionError(name)
            return result

        setattr(owner, method, faulty)

    poison(Intake, "events", "intake", lambda batch, _: [one.value for run in batch.values() for one in run])
    poison(UserStage, "_take", "user", lambda _, messages: list(messages))
    poison(ItemStage, "add", "item", lambda messages, _: messages)
    poison(Model, "apply", "model", lambda rows: rows)


def install(fault):
    if fault.get("poison"):
        _raise_on_poison()
    if "interrupt" in fault:
        _interrupt_commits(fault["interrupt"])
    if "after" in fault:
        _signal_after(fault["stage"], fault["after"], fault["signal"])
    if "break_sends" in fault:
        _break_sends(fault["break_sends"])
    if "raise_in" in fault:
        _raise_in(fault["raise_in"])
    if "max_file_bytes" in fault:
        from clickwise.streams.kafka import changelogs

        changelogs._FLUSH_SECONDS = 0  # or a fast run ends before its rows reach the disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault["max_file_bytes"],) * 2)
    if fault.get("always_behind"):
        from clickwise.streams.kafka.processors.users import UserProcessor

        UserProcessor._far_behind = lambda self: not self.draining
    if fault.get("teach_again"):
        from clickwise.streams.kafka.changelogs import Position

        Position.row = lambda self: (b"\0position", b"%d" % self.state)
    if fault.get("count_aborted"):
        from clickwise.streams.kafka.transport import reader

        unpack = reader._unpack
        reader._unpack = lambda partition, cursor, data, aborted: unpack(
            partition, cursor, data, [] if partition.topic.endswith("by-user") else aborted
        )


if __name__ == "__main__":
    from clickwise.cli.main import main

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    install(json.loads(sys.argv.pop(1)))
    main()
