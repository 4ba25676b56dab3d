"""The warnings that only a study's fits and scores can give."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fewfold.assessment.bootstrap import Bootstrap
from fewfold.assessment.estimate import EstimateJson
from fewfold.assessment.external import WITHHELD_TEST
from fewfold.assessment.held_out import pooled
from fewfold.assessment.measures import measures_for
from fewfold.assessment.serial import in_order
from fewfold.data.notice import Notice, Severity
from fewfold.diagnostics.risk_groups import SurvivalJson
from fewfold.errors import counted, quoted
from fewfold.ledger.records import FeatureCorrelations, Header, JobKind, Ledger, Tested
from fewfold.studies.text.numbers import number, p_value_text, ranged
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.weights import weights_notices
from fewfold.studies.text.wording import metric_name

# The held-out scores are those of the fits as they ran, so none of these leaves a figure in doubt.
INCIDENTS: dict[str, Severity] = {
    "failed-fit": "action",
    "failed-diagnostic": "note",
    "iteration-cap": "note",
    "undefined-score": "note",
}
_NOTABLE_CORRELATION = 0.3
_CLEAR_DRIFT = 0.01
_MATERIAL_DRIFT = 1 / 3  # Of the larger slope.


def _unscored(ledger: Ledger) -> Iterator[Notice]:
    """What a test table, or the later windows, lack the rows to measure."""
    header, tested = ledger.header, {}
    if header.target.time is not None and (outer := ledger.outer):
        tested["the later windows"] = header.target.take(np.concatenate([r.test for r in outer]))
    if external := ledger.record(JobKind.TEST, Tested):
        tested["the test table"] = external.target
    for where, target in tested.items():
        if target.lacks_a_class:
            absent = " or ".join(
                f'"{header.classes[k]}"' for k in np.flatnonzero(target.counts == 0)
            )
            yield Notice(
                "undefined-score",
                f"no row of {where} is of the class {absent}, so the scores there say nothing of "
                "how well it is found. Balanced accuracy leaves it out of its mean.",
                severity="note",
            )


def _unused_features(ledger: Ledger) -> Iterator[Notice]:
    """A warning if the model's features play no part in its predictions.

    Left to itself the procedure delivers no such features, but the user may have fixed them.
    """
    model = ledger.final.delivered.model
    if len(model.features) and model.is_constant:
        same = vocabulary(ledger.header.facts).same_outputs
        yield Notice(
            "constant-model",
            "the model's scores did not follow the target on held-out rows, so it gives every "
            f"row the same {same}. Its features play no part: do not report them.",
            severity="serious",
        )


def proportionality_notices(
    survival: SurvivalJson | None, competing: bool = False
) -> Iterator[Notice]:
    """A warning if the hazards are clearly not proportional.

    With many events the test finds drifts too small to matter, so the slopes must differ too.
    """
    found = survival["proportionality"] if survival else None
    if found is None or found["p_value"] >= _CLEAR_DRIFT:
        return
    early, late = found["early"], found["late"]
    if abs(early - late) >= _MATERIAL_DRIFT * max(abs(early), abs(late)):
        more = "more" if early > late else "less"
        hazard = "subdistribution " * competing + "hazard"
        yield Notice(
            "non-proportional",
            f"{hazard}s are not proportional: the risk score tells {more} about early events than "
            f"about late ones ({p_value_text(found['p_value'])}). The estimate stands, but a "
            f"{hazard} ratio is an average over time, and predicted risks may be off. Check them "
            "against the observed risks in each risk group.",
        )


def panel_notices(
    header: Header, headline: EstimateJson | None, panel: EstimateJson | None
) -> Iterator[Notice]:
    """A warning if the delivered features score worse than the lists that the splits chose.

    `panel` is the delivered features' own score, where that is worse than the splits' range.
    """
    if headline and panel:
        yield Notice(
            "worse-panel",
            "the delivered features do worse than the lists that the splits chose: refitted in "
            f"the same splits, their {metric_name(header.metric_name)} is {ranged(panel)}. Expect "
            f"that score, and not the estimate of {number(headline['value'])}, whose interval was "
            "extended to cover it. Deliver more features with `fewfold choose --size`.",
            severity="serious",
        )


def _left_out(header: Header) -> Iterator[Notice]:
    plan = header.plan
    flag = "--site" if header.site_names else "--time" if header.target.time is not None else None
    if flag and plan["effort"] == "thorough" and plan["repeats"]:
        message = f"the bootstrap estimates are left out: they have no valid form under {flag}."
        yield Notice("no-bootstrap", message, severity="note")
    if header.site_names and plan["repeats"] and not plan["half_samples"]:
        needed = vocabulary(header.facts).each_half_needs
        message = f"stability is left out: the sites form no two halves that each have {needed}."
        yield Notice("no-stability", message, severity="note")


def _never_called(ledger: Ledger) -> Iterator[Notice]:
    """Classes that the model gave to none of its training rows, or to no held-out row."""
    header, final = ledger.header, ledger.final
    calls = {"row of the table": final.apparent.values}
    if ledger.resamples:
        calls["held-out row"] = pooled(ledger.resamples)[1].values
    for where, made in calls.items() if header.classes else ():
        if missed := np.setdiff1d(header.target.present, made).tolist():
            names = quoted([str(header.classes[code]) for code in missed])
            start = f"the model predicts {names} for no {where}"
            used = len(final.delivered.model.features)
            sequel = f". {_how_to_call(header, missed[0])}" if used else ": it uses no feature."
            yield Notice("class-never-called", start + sequel, severity="note")
            return


def _how_to_call(header: Header, code: int) -> str:
    point, positive = header.metric.operating_point, code == header.target.positive
    if point:
        lower = positive != (point.fixed == "sensitivity")
        return f"Ask for a {'lower' if lower else 'higher'} --{point.fixed}."
    if header.target.n_classes == 2:
        flag = "--sensitivity" if positive else "--specificity"
        return f"To find a set share of that class, such as half, pass {flag} 0.5."
    if not header.metric.balanced:
        return "To make every class count equally, pass --metric balanced_accuracy."
    return "To look for one class alone, name it with --positive and pass --one-vs-rest."


def study_notices(
    ledger: Ledger, boot: Bootstrap | None, headline: EstimateJson | None
) -> Iterator[Notice]:
    failed = _failed_learners(ledger)
    yield from failed.values()
    yield from ledger.header.notices
    yield from _autocorrelation(ledger)
    for tested in ledger.records(JobKind.TEST, Tested):
        yield from tested.notices
    if JobKind.TEST not in ledger.checkpoints and (why := ledger.record(WITHHELD_TEST, Notice)):
        yield why
    for profile in ledger.records(JobKind.CORRELATIONS, FeatureCorrelations):
        yield from profile.notices
    plan = ledger.header.plan
    yield from _left_out(ledger.header)
    yield from weights_notices(ledger.header.facts)
    if boot and boot.plain_flatters:
        yield Notice(
            "632-flatters",
            f"the model fits its training rows far better than others ({boot.apparent:.3g} against "
            f"{boot.out_of_bag.value:.3g} out of bag), so the plain .632 estimate flatters it. Its "
            "interval was extended to the worse limit of .632+. Report .632+, which is "
            f"{number(boot.blends['632plus'].value)}, or the cross-validated estimate.",
            severity="action" if plan["assess"] == "632" else "note",
        )
    if headline is None and plan["assess"] != "none":
        message = f"{ledger.header.metric_name} is undefined on the held-out rows."
        yield Notice("undefined-score", f"{message} Try another --metric.", severity="serious")
    yield from _unscored(ledger)
    yield from _unused_features(ledger)
    if not any(notice.severity == "serious" for notice in failed.values()):
        yield from _never_called(ledger)
    total: Counter[tuple[str, str]] = Counter()
    for checkpoint in ledger.checkpoints.values():
        total.update(checkpoint.incidents)
    for (code, message), count in sorted(total.items()):
        if code != "failed-fit" or not any(f" + {name} failed " in message for name in failed):
            sequel = ". The choice was made among the others." * (
                " + " in message and code == "failed-fit"
            )
            yield incident_notice(code, f"{message} ({counted(count, 'time')}){sequel}")


def incident_notice(code: str, message: str) -> Notice:
    return Notice(code, message, severity=INCIDENTS.get(code, "warning"))


def _failed_learners(ledger: Ledger) -> dict[str, Notice]:
    """A notice for each learner that no contender could fit, which is no fault of the features."""
    entries, sizes = ledger.header.entries, ledger.final.sizes
    fitted = {entry.learner for entry, size in zip(entries, sizes, strict=True) if size is not None}
    errors = [
        text for code, text in ledger.checkpoints[JobKind.FINAL].incidents if code == "failed-fit"
    ]
    alone, notices = fitted <= {"baseline"}, {}
    for name in dict.fromkeys(entry.learner for entry in entries if entry.learner not in fitted):
        mark = f" + {name} failed "
        cause = next((text.partition(mark)[2] for text in errors if mark in text), "with no score")
        sequel = (
            "No model was fitted, so nothing is known about the features."
            if alone
            else "The study went on without it."
        )
        message = f'every fit of the learner "{name}" failed {cause.rstrip(".")}. {sequel}'
        notices[name] = Notice("failed-learner", message, severity="serious" if alone else "action")
    return notices


def _autocorrelation(ledger: Ledger) -> Iterator[Notice]:
    """A notice if the errors are autocorrelated in time.

    The intervals allow for it. This says why they are wide, and what would narrow them.
    """
    target = ledger.header.target
    if target.time is None or not ledger.outer:
        return
    rows, made = pooled(ledger.outer)
    errors = measures_for(target).residuals(target.take(rows), made)
    order = in_order(target.time[rows])
    errors, apart = errors[order] - errors.mean(), np.diff(target.units[rows][order]) != 0
    if not (apart.any() and errors.any()):
        return
    correlation = min(np.mean((errors[1:] * errors[:-1])[apart]) / np.mean(errors**2), 0.99)
    if correlation >= max(_NOTABLE_CORRELATION, 2.5 / np.sqrt(apart.sum())):
        yield Notice(
            "autocorrelation",
            f"the errors of rows that follow one another in time correlate at {correlation:.2f}, "
            "so these rows are worth fewer independent ones and the intervals are wider for it. A "
            "feature that merely drifts can look related to the target. Study the changes from "
            "one time to the next, or add the target's previous value as a feature.",
            severity="note",
        )
