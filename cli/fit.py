"""`clickwise fit`: trains a model on logs or on the events topic."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from ..models.batch.registry import MODELS
from ..schemas import Settings
from ..schemas.errors import WrongCallError
from ..schemas.readers.report import Findings
from .inputs import events_of, items_of, reported
from .options import INPUT, with_settings
from .progress import progress
from .publishing import Use, publish
from .tables import output_file, text_table
from .topic_inputs import topic_events, topic_items

# The service's names for the same methods.
_ALIASES = {"mf": "incremental", "recency-frequency": "mcc"}


@click.command("fit")
@click.argument("logs", metavar="[LOG]...", nargs=-1)
@click.option(
    "--model",
    "description",
    metavar="NAME[:OPTION=VALUE,...]",
    help=f"One of {', '.join(MODELS)}. Default: als.",
)
@click.option("--out", metavar="FILE", callback=output_file, help="Save the model here.")
@click.option("--resume", metavar="FILE", help="A saved model, which learns more and is saved again.")
@click.option("--catalog", metavar="FILE", help="Titles, categories and tags, and items with no events yet.")
@click.option("--from-topic", is_flag=True, help="Read the events topic too, beside a LOG or a log's model.")
@click.option(
    "--choose-factors", "choosing", is_flag=True, help="Choose the number of factors by validation."
)
@click.option("--publish", "publishing", is_flag=True, help="Hand the item vectors to the service.")
@click.option(
    "--use",
    type=click.Choice(["serve", "warm-start"]),
    help="Serve and blend the published model (default), or start the streaming factors from it.",
)
@with_settings("broker", "name", "state", "port", *INPUT)
def command(
    settings: Settings,
    logs: tuple[str, ...],
    description: str | None,
    out: Path | None,
    resume: str | None,
    catalog: str | None,
    from_topic: bool,
    choosing: bool,
    publishing: bool,
    use: Use | None,
) -> None:
    """Train a model on logs, or with --broker on the events topic. Save it, publish it, or both.

    --publish goes to the workers of --broker, to the stopped service of --state, or to the running
    service on --port.
    """
    from ..models import FactorModel, Interactions, choose_factors, load, make_model

    if resume and (description or choosing):
        raise WrongCallError(
            "--resume keeps the saved model's options: leave out --model and --choose-factors."
        )
    if not (out or resume or publishing):
        raise WrongCallError("Give --out FILE, --publish or both, or the model would be thrown away.")
    if use and not publishing:
        raise WrongCallError("--use needs --publish.")
    name = description or "als"
    model: Any = load(resume) if resume else make_model(_ALIASES.get(name, name), seed=settings.seed)
    if publishing and not isinstance(model, FactorModel):
        raise WrongCallError(f"{model.name} has no item vectors to publish. Try als.")
    if not settings.broker and (from_topic or not (logs or resume)):
        raise WrongCallError("Name a LOG (- is standard input), or give --broker.")
    from_topic |= bool(settings.broker and not logs and (model.offsets or not resume))

    listed = chain(topic_items(settings) if from_topic else (), items_of(catalog, settings))
    latest, offsets = {entry.item: entry for entry in listed}, dict(model.offsets)
    entries = [entry for item, entry in latest.items() if entry != model.catalog.get(item)]
    batches, findings = events_of(logs, settings), Findings()
    if from_topic:
        new = topic_events(settings, "Reading", findings, offsets)
        batches = chain(batches, reported(new, findings, "event", enough=bool(offsets)))
    links = model.data.links if resume else {}
    data = Interactions.from_events(batches, settings, links)
    if choosing:
        with progress("Validating"):
            model.factors, results = choose_factors(model, data, entries)
        click.echo(text_table(["Factors", "NDCG@10"], [[str(n), f"{one:.4f}"] for n, one in results.items()]))
        click.echo(f"Chose {model.factors} factors.")
    if changed := bool(not resume or len(data) or data.links != links or data.forgotten or entries):
        with progress(f"Fitting {model.name}"):
            model.learn(data, entries)
    model.offsets = offsets
    click.echo(
        f"{model.name}: {model.data.summary()}." if changed else f"{model.name}: nothing new to learn."
    )
    if path := out or (resume if changed else None):
        model.save(path)
        click.echo(f"Saved {path}.")
    if publishing and isinstance(model, FactorModel):
        by_http = click.get_current_context().params["port"] is not None
        click.echo(publish(model.name, *model.placed_items(), use or "serve", settings, by_http))
