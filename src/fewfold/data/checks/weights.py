"""Find a column of sampling weights that is about to be used as a feature."""

import re

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.decisions import for_each, stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.identifiers import words_of
from fewfold.data.task import Task
from fewfold.errors import quoted

_WEIGHT = "(weights?|wts?|wgts?|wghts?)"
_KIND = (
    "sampling|samp|survey|svy|design|final|fnl|fin|probability|p|pop|population|expansion|raking|"
    "raked|poststrat|post stratification|household|hh|per|ipw|instance|row|rep|replicate"
)
# The usual words, and the names in NHANES, BRFSS, NHIS, ACS, CPS, GSS, ESS and PISA.
_PLAIN = re.compile(
    rf"({_KIND}) ?{_WEIGHT} ?\d*|{_WEIGHT} (final|survey|design)|sample ?weights|ipw|iptw|"
    r"wt(mec|int|saf|drd|dr2d|s[abc]|ph|mrep|irep)(\d+yr|prp|\d*)|llcpwt\d?|wtfa( a| sa)?|"
    r"p?wgtp\d*|asecwt|wtfinl|marsupwt|wtss(all|nr|ps)?|(d|an)weight|pspwght|w fstuwt"
)
# These may be a mass as well, so they count only if they were scaled to a mean of 1.
_POSSIBLE = re.compile(rf"((sample|case|person|obs) ?)?{_WEIGHT}")
_SCALED_WITHIN = 0.002


def weight_notices(task: Task) -> list[Notice]:
    """A stop for features that are plainly weights, by their names and their values."""
    table, found = task.table, []
    for j, name in enumerate(table.schema.names):
        if "w" not in name.casefold() or j in table.schema.levels or j in task.keep:
            continue
        plain = bool(_PLAIN.fullmatch(words := words_of(name)))
        if (plain or _POSSIBLE.fullmatch(words)) and j not in table.schema.derived:
            values = table.schema.unlogged(table.dense(features=np.array([j]))[:, 0], j)
            found += [name] * _could_be_weights(values[~np.isnan(values)], plain)
    if not found:
        return []
    one, unweighted = len(found) == 1, task.table.schema.conventions.weights is None
    message = (
        f"{quoted(found)} {'looks' if one else 'look'} like sampling weights, which say how a row "
        f"came to be in the table, but would be used as {'a feature' if one else 'features'}."
    )
    remedies, drop = [], "the results are to describe these rows, each counted once"
    if unweighted and task.target.event is None:
        # Of two weights, such as an interview's and an examination's, the user has to pick.
        for name in found[:2]:
            when = "the results are to describe the population" + f', by "{name}"' * (not one)
            others = for_each("--drop", (other for other in found if other != name))
            remedies.append(Remedy(when, ("--weights", name, *others)))
    remedies.append(
        Remedy(drop if unweighted else "they are other weights", for_each("--drop", found))
    )
    unless = "it is a measurement, such as a mass" if one else "they are measurements"
    return [stop("weights-as-feature", message, found, *remedies, unless=unless)]


def _could_be_weights(values: Floats, plainly_named: bool) -> bool:
    if not len(values) or values.min() < 0 or len(np.unique(values[values > 0])) < 2:
        return False
    return plainly_named or bool(abs(values.mean() - 1) < _SCALED_WITHIN)
