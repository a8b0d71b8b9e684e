"""`clickwise evaluate`: compares models on a log."""

import re
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from ..schemas import Settings
from ..schemas.event import INTEREST_KINDS
from ..schemas.recommendations import MAX_LIST_LENGTH, PurposeName
from .inputs import events_of, items_of
from .options import INPUT, with_settings
from .progress import progress
from .tables import output_file, text_table


@click.command(context_settings={"show_default": True})
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option(
    "--model",
    "--models",
    "models",
    multiple=True,
    metavar="NAME",
    help="Any served model (blend, mf, recency-frequency, covisitation) or model of `clickwise fit`, as in "
    "als:factors=64. Repeat it, or use commas. Default: blend, which is Clickwise, "
    "and those that suit the purpose.",
)
@click.option(
    "--purpose", type=click.Choice(get_args(PurposeName)), default="next", help="The kind of list to judge."
)
@click.option("--catalog", metavar="FILE", help="The items, with titles, categories and tags.")
@click.option("-n", "--n", type=click.IntRange(1, MAX_LIST_LENGTH), default=10, help="The length of a list.")
@click.option(
    "--target", type=click.Choice(INTEREST_KINDS), default="view", help="The weakest event that is a hit."
)
@click.option(
    "--test-share", type=click.FloatRange(0.001, 0.9), default=0.2, help="The share of the log to judge on."
)
@click.option("--periods", type=click.IntRange(1, 100), default=4, help="How often the models are refreshed.")
@click.option("--lists", type=click.IntRange(1, 1_000_000), default=4000, help="The most lists to judge.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option("--html", callback=output_file, metavar="FILE", help="Write a report with charts.")
@with_settings("exclude_seen", *INPUT)
def command(
    settings: Settings,
    logs: tuple[str, ...],
    models: tuple[str, ...],
    catalog: str | None,
    as_json: bool,
    html: Path | None,
    **protocol: Any,
) -> None:
    """Compare Clickwise with simple rules and other models, on a log."""
    from ..evaluation.compare import check_names, compare
    from ..evaluation.outcomes import OUTCOMES
    from ..evaluation.protocol import Protocol
    from ..evaluation.report import summary

    # A comma before `key=` separates a model's options, and any other comma separates models.
    names = [name for listed in models for name in re.split(r",(?![^,:]*=)", listed)]
    names = names or OUTCOMES[protocol["purpose"]].models
    check_names(names)
    items = list(items_of(catalog, settings))
    events = [event for batch in events_of(logs, settings) for event in batch]
    with progress("Evaluating") as report:
        comparison = compare(events, names, items, settings, Protocol(**protocol), report)
    result = comparison.result
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        table = text_table(summary.header(result), summary.rows(result))
        legend = "\n".join(
            f"{summary.label(one.model)}: {summary.about(one.model)}" for one in summary.ranked(result)
        )
        words = (
            click.wrap_text(text, 100)
            for text in (summary.caption(result), summary.verdict(result), summary.LIMIT)
        )
        click.echo("\n\n".join([next(words), table, legend, *words]))
    if html:
        from ..evaluation.report.page import html_report

        title = ", ".join(click.format_filename(log, shorten=True) for log in logs)
        html.write_text(html_report(comparison, title), "utf-8")
