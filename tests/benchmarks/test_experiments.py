"""A short, seeded run of the simulated A/B tests."""

import runpy

import pytest

from support.data import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/experiments.py"))
Case, first_winners = BENCHMARK["Case"], BENCHMARK["first_winners"]

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("shares", [(1, 1), (19, 1)])
def test_equal_variants_seldom_get_a_winner_though_looked_at_daily(shares):
    assert first_winners(Case(5000, shares, "pareto"), 60)[None] >= 57


@pytest.mark.parametrize(("lift", "winner"), [(0.6, "v1"), (-0.5, "v0")])
def test_a_planted_lift_is_found_with_its_sign(lift, winner):
    assert first_winners(Case(50_000, (1, 1), "lognormal", lift), 10) == {winner: 10}
