"""What all figures share. They are small, so that their text stays legible on a phone.

Margins are set by hand: a layout engine would draw every figure twice.
"""

import html
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from fewfold.arrays import Floats
from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.studies.text.wording import shortened

# Okabe and Ito's colours, which the colour-blind tell apart. Lines differ in marker or dash too.
BLUE, RED, GREEN, PINK, AMBER, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
INK, GREY, PALE = "#27303A", "#66707C", "#C5CBD3"
COLOURS = (BLUE, RED, GREEN, PINK, AMBER, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))

_BOX = re.compile(r'width="([\d.]+)pt" height="([\d.]+)pt" viewBox="[^"]*"')
WIDTH, HEIGHT, FONT = 3.9, 2.9, 9
_STYLE: dict[str, Any] = {
    "font.size": FONT,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": PALE,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#ECEEF1",
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": FONT - 0.5,
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only when it is asked for. `name` is also its file's.

    selector: the one whose workings it shows, if any.
    telling: whether it tells anything in this study. The pages and the folder have no others.
    """

    name: str
    title: str
    caption: str
    paint: Callable[[], Axes]
    selector: str | None = None
    telling: bool = True

    def figure(self) -> Figure:
        with self._styled():
            figure = self.paint().get_figure(root=True)
        assert figure is not None
        return figure

    def svg(self) -> str:
        """The same bytes every time. Text stays text, so any script shows in the reader's fonts."""
        text = io.StringIO()
        with self._styled():
            figure = self.paint().get_figure(root=True)
            assert figure is not None
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=metadata)
        return text.getvalue()[text.getvalue().index("<svg") :]

    def titled(self, svg: str) -> str:
        """Its SVG between its title and caption, for use outside the page. Nothing is redrawn."""
        box = _BOX.search(svg)
        assert box is not None
        width, height = float(box[1]), float(box[2])
        title = textwrap.wrap(shortened(self.title, 120), int(width / 7.5))
        caption = textwrap.wrap(shortened(self.caption, 600), int(width / 4.3))
        top, bottom = 13 * len(title) + 8, 10 * len(caption) + 6
        lines = [_line(line, 13 * at + 15 - top, "700 10px", INK) for at, line in enumerate(title)]
        lines += [_line(line, height + 10 * at + 9, "7px", GREY) for at, line in enumerate(caption)]
        whole = f"{top + height + bottom:g}"
        size = f'width="{width}pt" height="{whole}pt" viewBox="0 {-top} {width} {whole}"'
        opening, _, drawing = svg[box.end() :].removesuffix("</svg>\n").partition(">")
        paper = f'<rect y="{-top}" width="{width}" height="{whole}" fill="#fff"/>'
        return f"{svg[: box.start()]}{size}{opening}>{paper}{drawing}{''.join(lines)}</svg>\n"

    @contextmanager
    def _styled(self) -> Iterator[None]:
        style = {**_STYLE, "svg.hashsalt": self.name}
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            yield


def _line(text: str, y: float, font: str, colour: str) -> str:
    style = f"font: {font} 'DejaVu Sans', Arial, sans-serif"
    return f'<text x="6" y="{y:g}" fill="{colour}" style="{style}">{html.escape(text)}</text>'


def new_axes(
    xlabel: str,
    ylabel: str = "",
    *,
    size: tuple[float, float] = (WIDTH, HEIGHT),
    left: float = 0.68,
    right: float = 0.14,
    top: float = 0.3,
    bottom: float = 0.48,
) -> Axes:
    """Axes on a new figure. Sizes and margins are in inches."""
    width, height = size
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height)
    axes = Figure(size).add_axes(box)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(partial(_tick_on, axis)))
    # Placing the titles and labels spares matplotlib from measuring every tick.
    axes.set_title("", y=1.0)
    axes.set_xlabel(xlabel)
    axes.xaxis.set_label_coords(0.5, (0.19 - bottom) / (height - top - bottom))
    axes.set_ylabel(ylabel)
    axes.yaxis.set_label_coords((0.17 - left) / (width - left - right), 0.5)
    axes.grid(axis="y")
    return axes


def listing(labels: Sequence[str], xlabel: str, *, width: float = WIDTH, top: float = 0.1) -> Axes:
    """Axes with a row for each label, the first on top, at y = 0, 1, ..."""
    size = (width, 0.48 + top + 0.19 * max(len(labels), 2))
    axes = new_axes(xlabel, size=size, left=text_width(labels) + 0.14, right=0.2, top=top)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.grid(axis="x")
    return axes


def text_width(labels: Sequence[str], size: float = FONT) -> float:
    """The widest label's width in inches. A browser gives an East Asian character a square."""
    font = FontProperties(size=size)
    widths = (
        text_to_path.get_text_width_height_descent(label, font, ismath=False)[0]
        + 0.4 * size * sum(ord(c) >= 0x2E80 for c in label)
        for label in sorted(labels, key=len)[-8:]
    )
    return max(widths, default=0.0) / 72


def tick_text(value: float, largest: float | None = None) -> str:
    """A tick's label, in the unit that suits the `largest` value on the axis, or else its own."""
    largest = abs(value) if largest is None else largest
    if abs(value) <= 1e-12 * largest:
        return "0"
    for least, unit, suffix in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if least <= largest < 1e12:
            return f"{value / unit:.5g}{suffix}"
    return f"{value:.5g}"


def _tick_on(axis: Axis, value: float, place: int) -> str:
    low, high = axis.get_view_interval()
    largest = float(max(abs(low), abs(high)))
    # Far from zero, five digits would give every tick the same text.
    return tick_text(value, largest) if abs(high - low) > 1e-3 * largest else _last_digits(value)


def log_x(axes: Axes, values: Sequence[float], most: int = 6) -> None:
    """A logarithmic axis, with ticks at those of `values` that are far enough apart."""
    axes.set_xscale("log")
    ordered = sorted(set(values))
    gap, ticks = np.log(ordered[-1] / ordered[0]) / (most + 1), ordered[:1]
    for value in ordered[1:]:
        if np.log(value / ticks[-1]) >= gap:
            ticks.append(value)
    axes.set_xticks(ticks, [tick_text(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def decades(low: float, high: float) -> list[float]:
    """Round numbers between two positive ones, for `log_x`."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    steps = [1] if high / low > 300 else [1, 2, 5]
    inside = [v for v in np.outer(powers, steps).ravel().tolist() if low <= v <= high]
    return inside or [float(f"{high:.2g}")]


def key(axes: Axes, columns: int = 3) -> None:
    """A legend above the axes, where it covers nothing."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.1,
        borderpad=0.1,
        handlelength=1.7,
        handletextpad=0.4,
        columnspacing=1.0,
    )


def ends(estimates: Sequence[EstimateJson | None]) -> Floats:
    """Values, lows and highs, (3, estimates), with NaN for what is undefined."""
    return np.array(list(map(value_and_limits, estimates))).reshape(-1, 3).T


def _last_digits(value: float) -> str:
    text = f"{value:.15g}"
    return text if len(text) <= 8 else f"…{text[-6:]}"
