"""`clickwise similar`: an item's neighbours in a saved model."""

from collections.abc import Collection, Mapping

import click
import msgspec

from ..schemas import Settings
from ..schemas.errors import WrongCallError
from .inputs import items_of
from .options import INPUT, with_settings
from .tables import printable

_MATCHES_SHOWN = 5


@click.command("similar")
@click.argument("model_file", metavar="MODEL")
@click.argument("terms", metavar="ITEM [+|- ITEM]...", nargs=-1, required=True)
@click.option("-n", "count", type=click.IntRange(min=1), default=10, help="How many. Default: 10.")
@click.option("--catalog", metavar="FILE", help="Titles to show. Default: those that the model was given.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@with_settings(*INPUT)
def command(
    settings: Settings,
    model_file: str,
    terms: tuple[str, ...],
    count: int,
    catalog: str | None,
    as_json: bool,
) -> None:
    """Show the items nearest to one item, or to a sum and difference of items.

    MODEL is a file from `clickwise fit`. An ITEM is an id, or enough of a title to tell it from the rest.
    """
    from ..models import load

    model = load(model_file)
    model.catalog |= {entry.item: entry for entry in items_of(catalog, settings) if entry.item in model.items}
    titles = {item: entry.title for item, entry in model.catalog.items() if entry.title}
    signed: dict[str, list[str]] = {"+": [], "-": []}
    sign, asked = None, []
    for place, term in enumerate(terms, 1):
        if term in signed and not sign and asked and place < len(terms):
            sign = term
            continue
        signed[sign or "+"].append(item := _find(term, model.items, titles))
        asked += [sign or "+", f"{item} ({titles[item]})" if item in titles else item]
        sign = None
    found = model.similar(signed["+"], count, minus=signed["-"])
    if not found:
        click.echo("The model has learned no direction for this, so it has no neighbours.", err=True)
    elif as_json:
        for item, score in found:
            click.echo(
                msgspec.json.encode({"item": item, "score": round(score, 6), "title": titles.get(item)})
            )
    else:
        click.echo(f"Nearest to {printable(' '.join(asked[1:]))}", err=True)
        width = max(len(printable(item)) for item, _ in found)
        for item, score in found:
            click.echo(
                f"{printable(item):<{width}}  {score:6.3f}  {printable(titles.get(item, ''))}".rstrip()
            )


def _find(term: str, items: Collection[str], titles: Mapping[str, str]) -> str:
    if term in items:
        return term
    wanted = term.casefold()
    matches = [item for item, title in titles.items() if wanted == title.casefold()]
    # Digits alone are a mistyped id, not the year in some title.
    if not matches and not term.isdecimal():
        matches = [item for item, title in titles.items() if wanted in title.casefold()]
    if not matches:
        raise WrongCallError(f"The model has no item with the id or title {term!r}.")
    if len(matches) > 1:
        shown = ", ".join(f"{item!r} {titles[item]!r}" for item in matches[:_MATCHES_SHOWN])
        raise WrongCallError(f"{len(matches)} titles match {term!r}, such as {shown}. Give the id.")
    return matches[0]
