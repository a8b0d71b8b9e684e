"""A comparison as one HTML page, with no scripts and no outside assets."""

import io
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..models.batch.factorisation.factor_model import FactorModel
from ..models.batch.registry import make_model
from . import charts, summary
from .compare import BASELINES, Comparison

MAPPED_ITEMS = 400


def html_report(comparison: Comparison, title: str) -> str:
    result = comparison.result
    table_name, table = _fitted(comparison, "mcc", lambda model: hasattr(model, "table"))
    factors_name, factors = _fitted(comparison, "als", lambda model: isinstance(model, FactorModel))
    return Template(files(__package__ or "").joinpath("report.html").read_text("utf-8")).substitute(
        title=escape(title),
        verdict=escape(summary.verdict(result)),
        caption=escape(summary.caption(result)),
        header=_row("th", summary.header(result)),
        rows="\n".join(_row("td", row) for row in summary.rows(result)),
        f1=_svg(lambda axes: charts.draw_f1(axes, result.scores, BASELINES)),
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
    categories = [entry.categories[0] if entry and entry.categories else "" for _, entry in entries]
    return _svg(lambda axes: charts.draw_factors(axes, model.item_vectors[numbers], titles, categories), 6)


def _row(tag: str, cells: Iterable[str]) -> str:
    marked = (escape(cell).replace(" ±", " <small>±") + "</small>" * (" ±" in cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in marked) + "</tr>"


def _svg(draw: Callable[[Axes], None], height: float = 4.4) -> str:
    text = io.StringIO()
    with charts.chart(text, height) as axes:
        draw(axes)
    return "<svg" + text.getvalue().partition("<svg")[2]
