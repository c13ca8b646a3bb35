"""Line charts, for the page and for sweeps."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLOURS = ("#2563a8", "#d9772b", "#3a8f5c", "#b0415a", "#7857a8", "#2a9aa5", "#8a6d3b", "#555e68")
PALE = "#b9c2cc"
INK = "#4a5560"


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str | None = None


def draw(axes: Axes, lines: list[Line], x_label: str) -> None:
    unused = [line for line in lines if not line.colour]
    for line in lines:
        place = 0 if line.colour else unused.index(line)
        axes.plot(
            line.x,
            line.y,
            label=line.label.replace("$", r"\$"),
            color=line.colour or COLOURS[place % len(COLOURS)],
            linestyle=("-", "--", ":")[place // len(COLOURS) % 3],
            linewidth=1 if line.colour else 1.8,
            marker="o" if len(line.x) < 30 else "",
            markersize=3.5 if len(line.x) > 1 else 7,
        )
    axes.set_xlabel(x_label, color=INK)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y", color="#e7ebef")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(PALE)
    axes.tick_params(color=PALE, labelcolor=INK, left=False)


def svg(lines: list[Line], x_label: str = "step", top: float | None = None, mark: int | None = None) -> bytes:
    figure = Figure(figsize=(5.2, 2.9), layout="constrained")
    axes = figure.subplots()
    draw(axes, lines, x_label)
    if len(places := {place for line in lines for place in line.x}) == 1:  # or every tick would round to that one
        axes.set_xlim(0, 1.1 * max(places) + 1)
    axes.set_ylim(0, top or 1.06 * max((value for line in lines for value in line.y), default=1) or 1)
    if mark:
        axes.axvline(mark, color=COLOURS[3], linestyle=":", label="overfitting begins")
    if len(lines) > 1:
        axes.legend(frameon=False, labelcolor=INK, fontsize=9)
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "nmt"}):
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()
