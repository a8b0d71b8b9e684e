"""The present test and the ended ones, from a worker's copy of the model."""

from itertools import pairwise

from msgspec.structs import astuple

from ..model.model import Model
from ..state.migrations import decode
from ..state.rule_record import BY_VARIANT, TESTS, Test
from .report import Experiment, Goal, judged, result_of
from .totals import WHOLE, counts_in, variant_key

NO_TEST = "No test is running. Add variants to the rules to start one."
FORMER_MEASURES: tuple[str, ...] = ("users", "clicking_users", "shown", "clicks")


class Experiments(Experiment):
    """The present test. `earlier` has the ended ones, the latest first."""

    earlier: list[Experiment] = []


def experiment(model: Model, test: Test, goal: Goal | None = None) -> Experiment:
    if not test.shares:
        return Experiment(NO_TEST)
    rows = model.documents[BY_VARIANT]
    return judged(
        test, {name: counts_in(rows.get(variant_key(test.number, name))) for name in test.shares}, goal
    )


def experiments(model: Model, present: Test, goal: Goal | None = None) -> Experiments:
    tests = [decode(row, Test) for _, row in sorted(model.documents[TESTS].items(), reverse=True)]
    earlier = []
    for following, test in pairwise(tests):
        if test.shares:
            earlier.append(experiment(model, test, goal))
            earlier[-1].ended = following.started
    if former := model.site.variants:
        counts = {name: dict(zip(FORMER_MEASURES, sums, strict=True)) for name, sums in former.items()}
        results = [result_of(name, {WHOLE: whole}) for name, whole in counts.items()]
        verdict = "Counted before version 0.3.0, when every event that named a list was a click."
        earlier.append(Experiment(verdict, 0, ended=tests[-1].started if tests else None, variants=results))
    return Experiments(*astuple(experiment(model, present, goal)), earlier=earlier)
