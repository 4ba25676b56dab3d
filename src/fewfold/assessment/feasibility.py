"""Refuse, before any fitting, an assessment that these rows cannot support."""

import math
from numbers import Integral

import numpy as np

from fewfold.assessment.measures import measures_for
from fewfold.assessment.permuting import log_permutations
from fewfold.data.target import Target
from fewfold.data.task import Label, Task
from fewfold.errors import InputError, counted
from fewfold.metrics import Metric
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.options import Assessing, Options
from fewfold.resampling import FEWEST_SITES, can_train

_FEWEST_UNITS = 6
_FEWEST_PERMUTATIONS = 20  # With fewer, no p-value could reach 0.05.
_FEWEST_IN_A_CLASS = 5
_SHORTFALL = 0.01  # How far below an asked rate the most extreme threshold may be expected to fall.
_TWO_SITES = (
    "are two. Train on one and test on the other with --test-where COL=SITE, in place of --site."
)


def check_assessment(
    target: Target, classes: tuple[Label, ...], metric: Metric, options: Assessing
) -> None:
    least = {"repeats": 1, "replicates": 2, "permutations": 0}
    for name, bound in least.items():
        if (value := getattr(options, name)) is None:
            continue
        if not isinstance(value, Integral):
            raise InputError(f"--{name} must be a whole number; got {value!r}.")
        if int(value) < bound:
            raise InputError(f"--{name} must be at least {bound}; got {value}.")
    if target.time is not None and options.bootstraps:
        raise InputError(
            "a bootstrap trains on the future, so it has no valid form under --time. "
            "Use --assess cv."
        )
    if target.time is not None and options.permutations:
        raise InputError(
            "permuting breaks the order of time, so the test has no valid form under --time. "
            "Leave out --permutations."
        )
    if target.weights is not None and options.permutations:
        raise InputError(
            "rows with unequal weights cannot swap their targets, so the test has no valid form "
            "under --weights. Leave out --permutations: the verdict on the signal allows for them."
        )
    _check_size(target, classes, metric)
    measures_for(target).check(target, options)
    uneven = np.ptp(np.unique(target.units, return_counts=True)[1]) > 0
    if (
        options.permutations
        and uneven
        and log_permutations(target) < math.log(_FEWEST_PERMUTATIONS)
    ):
        raise InputError(
            "a group's size all but gives its target away, and only groups of like size can swap "
            "theirs, so there is no valid permutation test. Leave out --permutations, or keep the "
            "same number of rows from each group."
        )


def check_sites(task: Task, options: Assessing) -> None:
    """Refuse what has no valid form when whole sites are held out."""
    target, names = task.target, task.site_names
    if target.time is not None:
        raise InputError(
            "--site and --time each decide which rows are held out. Pass only one; with --time, "
            "--batch checks the sites for confounding."
        )
    if len(names) < FEWEST_SITES:
        raise InputError(
            f"--site needs at least {FEWEST_SITES} sites, and there "
            f"{'is one. Leave it out.' if len(names) == 1 else _TWO_SITES}"
        )
    if options.bootstraps:
        raise InputError(
            "a bootstrap blends in the score at the sites that it trained on, so it has no valid "
            "form under --site. Use --assess cv."
        )
    if options.permutations:
        raise InputError(
            "permuting would count a difference between sites as a signal, so the test is not "
            "made under --site. Leave out --permutations: the verdict on the signal counts sites."
        )
    if (options.repeats or 1) > 1:
        raise InputError("--site holds out each site once. Leave out --repeats.")
    for code, name in enumerate(names):
        if not can_train(target, np.flatnonzero(target.sites != code)):
            raise InputError(
                f'outside the site "{name}", every row has the same target, so nothing can be '
                "learnt without that site. Pass the column as --batch in place of --site."
            )


def check_operating_point(task: Task, options: Options) -> None:
    """Refuse one without two classes, or a rate that so few rows cannot set."""
    target, point = task.target, OperatingPoint.among(vars(options.searching))
    if target.n_classes != 2 and (point or options.assessing.prevalence):
        remedy = " or study one against the others with --positive and --one-vs-rest"
        raise InputError(
            f"--{point.fixed if point else 'prevalence'} needs a target of two classes. "
            f"Leave it out{f',{remedy}' * (target.n_classes > 2)}."
        )
    if point is None or point.fixed == "threshold":
        return
    # The most extreme of n scores is expected to cut off n / (n + 1) of new ones.
    code, rate = point.decisive_class(target), max(point.value, 1 - point.value) - _SHORTFALL
    needed, found = math.ceil(round(rate / (1 - rate), 6)), int(target.unit_counts[code])
    if found < needed:
        noun = "group" if target.shares_units else "row"
        raise InputError(
            f"--{point.fixed} {point.value:g} needs at least {counted(needed, noun)} of the class "
            f'"{task.classes[code]}" to set the threshold by, and there are {found}. '
            f"Ask for a rate nearer to 0.5, or fix a probability with --threshold."
        )


def _check_size(target: Target, classes: tuple[Label, ...], metric: Metric) -> None:
    units, noun = target.n_units, "group" if target.shares_units else "row"
    if units < _FEWEST_UNITS:
        sites = target.shares_units and units >= FEWEST_SITES and target.sites is None
        remedy = " If the groups are sites, pass --site in place of --group." * sites
        raise InputError(
            f"the table has {counted(units, noun)}, too few to hold any out. "
            f"A study needs at least {_FEWEST_UNITS}.{remedy}"
        )
    if target.effective_units < _FEWEST_UNITS:
        raise InputError(
            f"a few {noun}s have nearly all the weight, so the table is worth only "
            f"{target.effective_units:.1f} equally weighted ones. A study needs at least "
            f"{_FEWEST_UNITS}. Check the largest weights."
        )
    if metric.needs == "order" or metric.two_classes_only:
        rarest = int(target.unit_counts.argmin())
        if target.unit_counts[rarest] < _FEWEST_IN_A_CLASS:
            raise InputError(
                f"{metric.name} needs at least {counted(_FEWEST_IN_A_CLASS, noun)} of each class, "
                f'and "{classes[rarest]}" has {target.unit_counts[rarest]}. '
                "Add rows, merge classes, or choose another --metric."
            )
