"""A comparison as one HTML page, with no scripts and no outside assets."""

import io
import re
from collections.abc import Callable
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...models.batch.factorisation.factor_model import FactorModel
from ...models.batch.making import make_model
from ..baselines import BASELINES
from ..compare import Comparison
from ..metrics import Scores
from . import charts, summary

MAPPED_ITEMS = 400
WIDTH = 5.0
"""Of a chart, in inches. Its text can be read on a phone."""


def html_report(comparison: Comparison, title: str) -> str:
    result = comparison.result
    ranked, header = summary.ranked(result), summary.header(result)
    table_name, table = _fitted(comparison, "mcc", lambda model: hasattr(model, "table"))
    factors_name, factors = _fitted(comparison, "als", lambda model: isinstance(model, FactorModel))
    return Template(files(__package__ or "").joinpath("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        verdict=escape(summary.verdict(result)),
        caption=escape(summary.caption(result)),
        purpose=result.protocol.purpose,
        limit=summary.LIMIT,
        models="\n".join(_bar(one, ranked[0]) for one in ranked),
        header="<tr>" + "".join(f"<th>{escape(name)}</th>" for name in header) + "</tr>",
        rows="\n".join(_row(header, one, row) for one, row in zip(ranked, summary.rows(result), strict=True)),
        f1=_svg(lambda axes: charts.draw_f1(axes, ranked, BASELINES, summary.label)),
        table_model=escape(table_name),
        table=_svg(lambda axes: charts.draw_table(axes, table.table, table.recency, table.frequency)),
        factor_model=escape(factors_name),
        factors=_factor_map(comparison, factors),
    )


def _fitted(comparison: Comparison, default: str, suits: Callable[[Any], bool]) -> tuple[str, Any]:
    for name, model in comparison.fitted.items():
        if suits(model):
            return name, model
    return default, make_model(default).fit(comparison.last.past, comparison.last.catalog)


def _factor_map(comparison: Comparison, model: FactorModel) -> str:
    numbers = model.items.find(comparison.last.items)
    numbers = numbers[np.linalg.norm(model.item_vectors, axis=1)[numbers] > 1e-12][:MAPPED_ITEMS]
    if not len(numbers):
        return "<p>The model learned no factors from this log.</p>"
    entries = [(model.items[number], model.catalog.get(model.items[number])) for number in numbers]
    titles = [entry.title if entry and entry.title else item for item, entry in entries]
    categories = [
        entry.categories[0].partition(" > ")[0] if entry and entry.categories else "" for _, entry in entries
    ]
    return _svg(lambda axes: charts.draw_factors(axes, model.item_vectors[numbers], titles, categories), 5.5)


def _bar(scores: Scores, best: Scores) -> str:
    share = scores.ndcg.value / (best.ndcg.value or 1)
    return (
        f"<li{_mark(scores)}><strong>{escape(summary.label(scores.model))}</strong>"
        f'<span>{scores.ndcg:.3f}</span><div class="bar" style="width: {share:.1%}"></div>'
        f"<small>{escape(summary.about(scores.model))}</small></li>"
    )


def _row(header: list[str], scores: Scores, cells: list[str]) -> str:
    marked = (escape(cell).replace(" ±", " <small>±") + "</small>" * (" ±" in cell) for cell in cells[1:])
    named = (
        f'<td data-name="{escape(name)}">{cell}</td>' for name, cell in zip(header[1:], marked, strict=True)
    )
    return f"<tr{_mark(scores)}><th>{escape(cells[0])}</th>{''.join(named)}</tr>"


def _mark(scores: Scores) -> str:
    return ' class="ours"' if scores.model == summary.OURS else ""


def _svg(draw: Callable[[Axes], None], height: float = 4) -> str:
    text = io.StringIO()
    with charts.chart(text, height, WIDTH) as axes:
        draw(axes)
    # The page's own colours, so that the charts follow it into dark mode.
    svg = re.sub(r"<[^>]+>", lambda tag: _in_page_colours(tag[0]), text.getvalue().partition("<svg")[2])
    return f"<svg{svg}"


def _in_page_colours(tag: str) -> str:
    return tag.replace(": #000000", ": var(--ink)").replace(": #ffffff", ": var(--paper)")
