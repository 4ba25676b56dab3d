"""A study's figures. They belong to no pyplot window and change no global setting."""

from dataclasses import replace

from fewfold.ledger.records import JobKind, Ledger, Tested
from fewfold.report.figures.canvas import Plot
from fewfold.report.figures.costs import cost_plots
from fewfold.report.figures.diagnosis import diagnosis_plots
from fewfold.report.figures.effects import effect_plots
from fewfold.report.figures.features import feature_plots, path_plots
from fewfold.report.figures.predictions import confusion_plots, prediction_plots, test_table_plots
from fewfold.report.figures.scores import curve_plots, leaderboard_plots
from fewfold.report.figures.sizes import elimination_plots, size_plots
from fewfold.report.figures.survival import survival_plots
from fewfold.report.figures.volcano import volcano_plots
from fewfold.studies.result import Result

__all__ = ["Plot", "plots"]


def plots(result: Result, ledger: Ledger) -> dict[str, Plot]:
    """The plots that this study has the numbers for, by name, in the report's order."""
    details, tested = result.get("test_details"), ledger.record(JobKind.TEST, Tested)
    predictions = (
        *prediction_plots(result, ledger),
        *(test_table_plots(details, ledger.header, tested) if details and tested else ()),
        *survival_plots(result["diagnostics"]["survival"], result["target"], "Held-out rows"),
        *confusion_plots(result),
    )
    if not result["model"]["features"]:  # It predicts the same for every row.
        predictions = tuple(replace(plot, telling=False) for plot in predictions)
    found = (
        *effect_plots(result),
        *size_plots(result),
        *cost_plots(result),
        *curve_plots(result),
        *elimination_plots(result, ledger),
        *leaderboard_plots(result),
        *feature_plots(result, ledger),
        *path_plots(result, ledger),
        *volcano_plots(result, ledger),
        *predictions,
        *diagnosis_plots(result),
    )
    return {plot.name: plot for plot in found}
