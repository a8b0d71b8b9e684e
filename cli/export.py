"""`clickwise export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import click
import msgspec

from ..schemas import Settings
from ..schemas.errors import WrongCallError
from .options import with_settings
from .progress import progress
from .remote import Remote, url_option

Json = dict[str, Any]

_ENTRY = {"score": "float64", "reason": "string"}
COLUMNS = {
    "lists": {"user": "string", "rank": "int32", "item": "string", **_ENTRY}
    | dict.fromkeys(("because", "list", "variant"), "string"),
    "similar": {"item": "string", "rank": "int32", "similar": "string", **_ENTRY},
    "users": {"user": "string", "variant": "string"}
    | dict.fromkeys(("events", "impressions", "items", "last"), "int64"),
}


class Page(msgspec.Struct):
    rows: list[Json]
    cursor: str | None


@click.command("export")
@click.argument("kind", type=click.Choice(list(COLUMNS)))
@url_option
@click.option("--out", metavar="FILE", required=True, help="Ends with .parquet, .csv or .jsonl.")
@click.option("--query", default="", help="As in a list's URL, such as 'n=5&placement=email'.")
@with_settings()
def command(settings: Settings, kind: str, url: str, out: str, query: str) -> None:
    """Write every user's list, every item's similar items, or a summary of every user.

    A list takes a row for each entry. The file appears only once it is whole.
    """
    from .table_files import table_file

    parameters = parse_qsl(query)
    fields = [name for key, names in parameters if key == "fields" for name in names.split(",")]
    if kind == "users" and parameters:
        raise WrongCallError("--query is for lists and similar items.")
    columns, remote = COLUMNS[kind] | {f"fields.{name}": "string" for name in fields}, Remote(url, settings)
    count, cursor = 0, ""
    with table_file(Path(out), columns) as write, progress("Exporting") as report:
        while cursor is not None:
            page = remote.call(
                "GET", f"/v1/export/{kind}?{urlencode([*parameters, ('cursor', cursor)])}", Page
            )
            write(page.rows if kind == "users" else list(_entries(page.rows, fields)))
            count, cursor = count + len(page.rows), page.cursor
            report(count, None)
    click.echo(f"Exported {count:,} {'items' if kind == 'similar' else 'users'} to {out}.", err=True)


def _entries(lists: list[Json], fields: list[str]) -> Iterator[Json]:
    for one in lists:
        for rank, entry in enumerate(one.pop("items"), 1):
            entry["rank"], entry["similar"] = rank, entry["item"]
            for name in fields:
                value = entry.get("fields", {}).get(name)
                is_plain = value is None or isinstance(value, str)
                entry[f"fields.{name}"] = value if is_plain else msgspec.json.encode(value).decode()
            entry.update(one)
            yield entry
