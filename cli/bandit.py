"""`clickwise bandit`: replay evaluation of bandit policies."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..schemas import Settings
from ..schemas.errors import WrongCallError
from ..schemas.readers.report import Findings
from .inputs import events_of, reported
from .options import INPUT, with_settings
from .progress import progress
from .tables import output_file, text_table

if TYPE_CHECKING:
    from ..evaluation.bandit_replay import BanditLog, Replay
    from ..models.bandits import Policy

MAX_VISITS = 20_000_000
COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("log", type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--policy",
    "names",
    multiple=True,
    metavar="NAME",
    help="thompson, epsilon-greedy or explore-then-commit. Repeat it for several. Default: all.",
)
@click.option("--threshold", type=float, help="The least gain that is a reward. Default: above the mean.")
@click.option("--visits", type=COUNT, default=2000, help="The length of each iteration.")
@click.option("--iterations", type=COUNT, default=50, help="How often each policy starts from nothing.")
@click.option("--arms", type=COUNT, default=100, help="Replay this many of the most logged items.")
@click.option("--epsilon", type=float, default=0.1, help="The random share of epsilon-greedy's pulls.")
@click.option("--test-visits", type=COUNT, help="How long explore-then-commit tests. Default: a quarter.")
@click.option(
    "--half-life", type=float, default=float("inf"), help="Visits after which evidence counts half."
)
@click.option("--gain-column", metavar="NAME", help="Default: gain, reward, click, rating or value.")
@click.option("--propensity-column", metavar="NAME", help="Default: propensity or propensity_score.")
@click.option("--table", callback=output_file, metavar="FILE", help="Write every visit as CSV.")
@click.option("--plot", callback=output_file, metavar="FILE", help="Draw the rewards: .png, .svg or .pdf.")
@with_settings(*INPUT)
def command(
    settings: Settings, log: str, names: tuple[str, ...], visits: int, iterations: int, **flags: Any
) -> None:
    """Replay bandit policies on a log of users, items and gains.

    A log of events works too. If the log has propensities, inverse-propensity estimates follow.
    """
    from ..evaluation.bandit_replay import replay
    from ..models.bandits import POLICIES, Policy

    if visits * iterations > MAX_VISITS:
        raise WrongCallError(f"--visits times --iterations can be at most {MAX_VISITS:,}.")
    if flags["plot"] and flags["plot"].suffix.lower() not in (".png", ".svg", ".pdf"):
        raise WrongCallError("The name of --plot must end in .png, .svg or .pdf.")
    options = flags["epsilon"], min(flags["test_visits"] or visits // 4, MAX_VISITS), flags["half_life"]
    policies = [Policy(name, *options) for name in dict.fromkeys(names or POLICIES)]
    whole = _read(log, settings, flags)
    kept = whole.most_logged(flags["arms"])
    if len(kept.items) < len(whole.items):
        click.echo(f"Replaying the {len(kept.items):,} most logged items (--arms): {len(kept.item):,} rows.")
    replays = []
    with progress("Replaying") as report:
        for policy in policies:
            replays.append(replay(kept, policy, visits, iterations, settings.seed))
            report(len(replays), len(policies))
    click.echo(f"\nReplay: {iterations:,} iterations of {visits:,} visits. ± is a 95% confidence interval.")
    click.echo(_summary(replays))
    if whole.propensity is not None:
        click.echo("\nInverse-propensity estimates of the reward a visit:")
        click.echo(_estimates(whole, policies, settings.seed))
    if flags["table"]:
        _write_table(flags["table"], replays)
    if flags["plot"]:
        from ..evaluation.report import charts

        with charts.chart(flags["plot"]) as axes:
            charts.draw_rewards(axes, {one.policy.name: one.fractions for one in replays})


def _read(path: str, settings: Settings, flags: dict[str, Any]) -> BanditLog:
    from ..evaluation import bandit_logs

    named = {
        role: names for role, names in settings.input.fields.named().items() if role in bandit_logs.ROLES
    }
    named |= {role: (name,) for role in ("gain", "propensity") if (name := flags[f"{role}_column"])}
    findings, pulls = Findings(), None
    if settings.format == "clickwise":
        pulls = bandit_logs.table_pulls(path, settings, named, findings.reject)
    if pulls is None:
        pulls = bandit_logs.event_pulls(events_of([path], settings), settings)
        scale = ", ".join(f"{kind} {gain}" for kind, gain in bandit_logs.KIND_GAINS.items())
        click.echo(f"A user's gain from an item is their strongest event: {scale}.")
    else:
        pulls = list(reported(pulls, findings, "row"))
    threshold = bandit_logs.usual_threshold(pulls) if flags["threshold"] is None else flags["threshold"]
    log = bandit_logs.bandit_log(pulls, threshold)
    click.echo(
        f"{len(pulls):,} rows, {len(log.users):,} users, {len(log.items):,} items. "
        f"A gain of {threshold:g} or more is a reward (--threshold): {log.reward.mean():.2%} of rows."
    )
    return log


def _summary(replays: list[Replay]) -> str:
    import numpy as np

    from ..evaluation.intervals import mean_of

    rows = []
    for one in replays:
        totals, plays = one.log.reward[one.rows].sum(axis=1), np.bincount(one.log.item[one.rows].ravel())
        favourite = f"{one.log.items[plays.argmax()]} ({plays.max() / plays.sum():.0%})"
        rows.append(
            [
                one.policy.name,
                f"{mean_of(totals):.1f}",
                f"{mean_of(totals / one.rows.shape[1]):.4f}",
                favourite,
            ]
        )
    return text_table(["Policy", "Total reward", "Fraction rewarded", "Most played"], rows)


def _estimates(log: BanditLog, policies: list[Policy], seed: int) -> str:
    from ..evaluation.propensity import policy_values

    rows = [
        [
            name,
            *(f"{one:.4f}" if one else "–" for one in (value.ips, value.self_normalised)),
            f"{value.effective_rows:,.0f}",
        ]
        for name, value in policy_values(log, policies, seed).items()
    ]
    return text_table(["Policy", "IPS", "Self-normalised", "Effective rows"], rows)


def _write_table(path: Path, replays: list[Replay]) -> None:
    from ..evaluation.bandit_replay import COLUMNS

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for one in replays:
            writer.writerows(one.table())
