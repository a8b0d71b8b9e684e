"""The charts of the reports."""

import io
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..metrics import Scores

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.family": "sans-serif",
    "legend.frameon": False,
    # Titles come from users: a dollar sign is not mathematics, and the browser has the fonts for them.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "clickwise",
}
LABELS = 14


@contextmanager
def chart(target: Path | io.StringIO, height: float = 4.4, width: float = 9) -> Iterator[Axes]:
    """Draw on the axes. They are saved on exit, in the file's format or else as SVG."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), dpi=120, layout="constrained")
        yield figure.add_subplot()
        if isinstance(target, Path):
            figure.savefig(target)
        else:
            figure.savefig(
                target, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
            )


def draw_rewards(axes: Axes, fractions: dict[str, np.ndarray]) -> None:
    """Each policy's running fraction of rewards [iterations, visits], with two standard errors."""
    for name, runs in fractions.items():
        # The first few visits are noise that would set the scale.
        visits = np.unique(np.linspace(runs.shape[1] // 100, runs.shape[1] - 1, 500).astype(int))
        mean, margin = runs[:, visits].mean(axis=0), 2 * runs[:, visits].std(axis=0) / np.sqrt(len(runs))
        _line(axes, visits + 1, mean, mean - margin, mean + margin, label=name)
    axes.set(xlabel="Visit", ylabel="Visits rewarded so far")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()


def draw_f1(
    axes: Axes, scores: Sequence[Scores], baselines: Container[str], label: Callable[[str], str]
) -> None:
    for place, one in enumerate(scores):
        rows = np.array([(point.value, point.low, point.high) for point in one.f1_by_n], float)
        style = "--" if one.model in baselines else "-" if place < 10 else ":"
        _line(axes, np.arange(1, len(rows) + 1), *rows.T, label=_label(label(one.model)), linestyle=style)
    axes.set(xlabel="N, the length of the list", ylabel="F1", xscale="log", ylim=(0, None))
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, map(str, ticks))
    axes.figure.legend(loc="outside lower center", ncols=2)


def _line(axes: Axes, x: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray, **style: Any) -> None:
    (line,) = axes.plot(x, y, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.1, linewidth=0)


def draw_table(axes: Axes, table: np.ndarray, recency: str, frequency: str) -> None:
    """Recency runs across, because it has the more levels."""
    across, up = (np.arange(size) + 1 for size in table.shape)
    cells = axes.pcolormesh(across, up, table.T, cmap="viridis", vmin=0, vmax=max(table.max(), 1e-9))
    axes.set(xlabel=f"Recency in {recency}s (1 is the latest)", ylabel=f"Frequency in {frequency}s")
    axes.locator_params(integer=True)
    axes.figure.colorbar(cells, format=PercentFormatter(1), label="Chosen afterwards")


def draw_factors(axes: Axes, vectors: np.ndarray, titles: Sequence[str], categories: Sequence[str]) -> None:
    """The first two principal components of the items' directions. The items come most popular first."""
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    left, sizes, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    points = np.pad(left[:, :2] * sizes[:2], ((0, 0), (0, 2 - len(sizes[:2]))))
    named = [name for name in dict.fromkeys(categories) if name][:10]
    groups = np.array([named.index(name) if name in named else -1 for name in categories])
    axes.scatter(*points[groups < 0].T, s=16, color="#9aa5b1" if named else "C0", alpha=0.6, linewidths=0)
    dots = [
        axes.scatter(*points[groups == at].T, s=22, color=f"C{at}", linewidths=0) for at in range(len(named))
    ]
    if named:
        axes.figure.legend(dots, map(_label, named), loc="outside lower center", ncols=2)
    labelled, room = [], np.ptp(points, axis=0) * (0.42, 0.07)
    for point, title in zip(points, titles, strict=True):
        if len(labelled) < LABELS and all((abs(point - other) > room).any() for other in labelled):
            labelled.append(point)
            label = axes.annotate(
                _label(title), point, (0, 6), textcoords="offset points", size=9, ha="center", in_layout=False
            )
            label.set_bbox({"color": "white", "alpha": 0.75, "pad": 0.5})
    axes.margins(x=0.15)
    axes.set_axis_off()


def _label(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:29])
    return printable if len(printable) <= 28 else printable[:27] + "…"
