"""report.html."""

import io
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure


def render_page(result: dict[str, Any]) -> str:
    pages = Environment(loader=PackageLoader("fewfold.report"), autoescape=True)
    return pages.get_template("report.html").render(result=result, curves=_curves(result))


def _curves(result: dict[str, Any]) -> str:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="features", ylabel=result["metric"])
    for row in result["leaderboard"]:
        points = [(p["size"], p["estimate"]["value"]) for p in row["curve"] if p["estimate"]]
        if points and points[0][0]:
            axes.plot(
                *zip(*points, strict=True), "o-", label=f"{row['selector']} + {row['learner']}"
            )
    axes.legend()
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "fewfold"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()[text.getvalue().index("<svg") :]
