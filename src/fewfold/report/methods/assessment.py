"""The last paragraph of the methods: how the model and its features were assessed."""

from collections.abc import Iterator

from fewfold.citations import Paper
from fewfold.data.notice import Notice
from fewfold.errors import counted
from fewfold.ledger.records import Header
from fewfold.report import claims
from fewfold.studies.result import Result
from fewfold.studies.text.costs import bundle_methods
from fewfold.studies.text.names import joined
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.wording import picked_afterwards

PAPERS = (
    Paper(
        "Ambroise and McLachlan 2002",
        "Selection bias in gene extraction on the basis of microarray gene-expression data. "
        "Proceedings of the National Academy of Sciences.",
    ),
    Paper(
        "Varma and Simon 2006",
        "Bias in error estimation when using cross-validation for model selection. "
        "BMC Bioinformatics.",
    ),
    Paper("Besag and Clifford 1991", "Sequential Monte Carlo p-values. Biometrika."),
    Paper(
        "Efron 1983",
        "Estimating the error rate of a prediction rule: improvement on cross-validation. "
        "Journal of the American Statistical Association.",
    ),
    Paper(
        "Efron and Tibshirani 1997",
        "Improvements on cross-validation: the .632+ bootstrap method. "
        "Journal of the American Statistical Association.",
    ),
    Paper("Nadeau and Bengio 2003", "Inference for the generalization error. Machine Learning."),
    Paper(
        "Nogueira, Sechidis and Brown 2018",
        "On the stability of feature selection algorithms. Journal of Machine Learning Research.",
    ),
)
_BOOTSTRAPS = {
    "632": ".632 bootstrap (Efron 1983)",
    "632plus": ".632+ bootstrap (Efron and Tibshirani 1997)",
}


def _resampling(result: Result, header: Header) -> Iterator[str]:
    plan, target = header.plan, header.target
    if plan["assess"] == "none":
        yield "Performance was not estimated by resampling."
    else:
        selected = any(entry.eligible and entry.role == "selection" for entry in header.entries)
        papers = "Ambroise and McLachlan 2002; " * selected + "Varma and Simon 2006"
        yield (
            f"To avoid optimism ({papers}), we repeated all of these steps {_splits(header)}, and "
            "scored each resulting model on the samples held out from it."
        )
    if plan["assess"] == "cv" and plan["replicates"]:
        yield (
            f"We also repeated them in {counted(plan['replicates'], 'bootstrap sample')}, for the "
            f"{_BOOTSTRAPS['632']} and the {_BOOTSTRAPS['632plus']}."
        )
    # An action that made the groups has said so.
    told = any(n.code in ("subject-id", "duplicate-rows") for n in header.notices)
    if target.n_units < len(target) and ("group" in header.options or not told):
        yield f"The samples of each of {target.n_units:,} groups were kept together in every split."


def _splits(header: Header) -> str:
    plan = header.plan
    if plan["assess"] in _BOOTSTRAPS:
        samples = counted(plan["replicates"], "bootstrap sample")
        return f"in {samples}, for the {_BOOTSTRAPS[plan['assess']]}"
    if header.target.time is not None:
        return "for each of several time windows, training only on earlier samples"
    if sites := len(header.site_names):
        left = "each" if sites == plan["folds"] else f"each of {plan['folds']} parts"
        return f"leaving out {left} of the {sites:,} sites in turn (nested cross-validation)"
    kind = f"{vocabulary(header.facts).stratified}{plan['folds']}-fold cross-validation"
    rounds = f"{plan['repeats']} rounds of " * (plan["repeats"] > 1)
    return f"in every training set of {rounds}{kind} (nested cross-validation)"


def _intervals(result: Result, header: Header) -> Iterator[str]:
    plan, timed = header.plan, header.target.time is not None
    if plan["assess"] == "none":
        return
    if header.site_names:
        yield (
            "The 95% intervals are approximate. They count sites, not samples, and are for the "
            "average performance at new sites."
        )
        return
    yield (
        f"The 95% intervals are approximate, and allow for {'autocorrelation and ' * timed}the "
        "overlap between training sets (after Nadeau and Bengio 2003)."
    )
    if timed or (plan["assess"], plan["folds"], plan["repeats"]) != ("cv", 10, 3):
        yield "Their coverage has not been checked by simulation for this resampling plan."
    if plan["assess"] == "632":
        yield (
            "Since the .632 estimate flatters a close fit, its interval was extended to the worse "
            f"limit of the {_BOOTSTRAPS['632plus']}."
        )


def _final_model(result: Result, header: Header) -> Iterator[str]:
    how = ", as the first analysis's model was," if picked_afterwards(result) else " once"
    tested = f", and was scored{how} on separate test samples" * ("test" in result)
    samples = "training samples" if tested else "samples"
    yield f"The final model came from the same steps on all {samples}{tested}."
    yield from vocabulary(result).measure_methods(result)


def _checks(result: Result, header: Header) -> Iterator[str]:
    if permutations := result["permutations"]:
        added = permutations["tests"] == "added value"
        tested = "What the search added to the kept features" if added else "The whole search"
        among = " among samples that the kept features predict alike" * added
        yield (
            f"{tested} was tested against {permutations['run']:,} permutations of the "
            f"target{among} (Besag and Clifford 1991)."
        )
    if result["stability"] and (halves := result["half_samples"]):
        yield (
            f"Stability was measured by repeating the selection on {halves['count']} halves of the "
            "samples (Nogueira, Sechidis and Brown 2018)."
        )


def _regression_table(result: Result, header: Header) -> Iterator[str]:
    if (table := result["regression_table"]) and (fit := table["fit"]):
        rows = f"{'complete ' * bool(fit['left_out'])}{'test ' * (fit['source'] == 'test')}samples"
        robust = fit["errors_allow_for"]
        errors = f", with jackknife standard errors for {joined(robust)}" if robust else ""
        yield f"The regression table is an unpenalised {fit['model']} on the {rows}{errors}."


def _caveats(result: Result, header: Header) -> Iterator[str]:
    """Sentences on serious warnings and accepted stops, which could void the estimate."""
    for notice in map(Notice.from_json, result["warnings"]):
        if notice.severity == "serious":
            yield f"A serious warning was unresolved: {notice.finding}"
        elif notice.severity == "accepted":
            yield f"A check found this, and we chose to go on: {notice.finding}"


def _software(result: Result, header: Header) -> Iterator[str]:
    yield f"We used fewfold {header.versions['fewfold']} with seed {header.seed}."


PARTS = (
    _resampling,
    _intervals,
    _final_model,
    _regression_table,
    _checks,
    bundle_methods,
    claims.method,
    _caveats,
    _software,
)
