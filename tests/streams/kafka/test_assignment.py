import pytest

from support.exactness import assert_exact, traffic


def stages_run(worker):
    prefix = 'clickwise_batch_duration_seconds_count{stage="'
    lines = (line.removeprefix(prefix) for line in worker.get("/metrics").splitlines() if prefix in line)
    return {line.partition('"')[0] for line in lines if float(line.split()[-1])}


@pytest.mark.parametrize(
    ("workers_per_intake", "expected"),
    [(2, [{"user", "item"}, {"intake", "user"}]), (1, [{"intake", "user", "item"}, {"intake", "user"}])],
)
def test_which_of_two_workers_read_the_input(deployment, workers_per_intake, expected):
    deployment.settings["kafka.workers_per_intake"] = workers_per_intake
    workers = [*deployment.start(), *deployment.start()]
    deployment.send(sent := traffic(0, 500))
    assert_exact(deployment, sent)
    assert list(map(stages_run, workers)) == expected
    assert workers[1].stop() == 0
    deployment.send(later := traffic(1, 500))
    assert_exact(deployment, sent + later)
