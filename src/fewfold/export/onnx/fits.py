"""Each kind of fit's `scores`, in ONNX. A new kind of fit registers a function here."""

from collections.abc import Callable
from functools import reduce, singledispatch
from operator import add

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.errors import InputError
from fewfold.export.onnx.graph import Tensor, side_by_side
from fewfold.export.onnx.inputs import Rows
from fewfold.kernels.neighbours import TIE
from fewfold.learners.additive import AdditiveFit
from fewfold.learners.algebra import LEAST_SHARE
from fewfold.learners.base import ConstantFit, Fit, WidenedFit
from fewfold.learners.boosting import BoostedFit
from fewfold.learners.calibration import LEAST_SLOPE, Calibration
from fewfold.learners.knn import NeighboursFit
from fewfold.learners.linear import LinearFit, Link, class_pairs, classes_in
from fewfold.learners.naive_bayes import NaiveBayesFit
from fewfold.learners.robust import RobustFit
from fewfold.learners.sklearn_fit import SklearnFit, StoredSklearnFit
from fewfold.learners.stacking import Member, StackedFit
from fewfold.learners.svm.rbf import RBFFit
from fewfold.learners.trees.committee import VOTE_TIE, FitCommittee, TreeCommittee, Trees


@singledispatch
def scores(fit: Fit, rows: Rows) -> Tensor:
    """(rows, outputs), as `fit.scores` gives."""
    raise NotImplementedError(f"{type(fit).__name__} has no ONNX form")


def probabilities(calibration: Calibration, margins: Tensor) -> Tensor:
    if calibration.from_probabilities:
        if calibration.slope != 1:
            margins = margins.op("Pow", float(calibration.slope))
        return (margins * np.exp(calibration.offsets)).shares()
    # onnxruntime would fold a lone factor into a matrix product, in single precision.
    slopes = np.full(len(calibration.offsets), max(float(calibration.slope), LEAST_SLOPE))
    return _softmax(margins * slopes + calibration.offsets)


@scores.register
def _own(fit: SklearnFit | StoredSklearnFit, rows: Rows) -> Tensor:
    raise InputError(
        "this model holds your own estimator, which fewfold cannot write as ONNX. Use "
        "Study.estimator in Python, or run the study again with a built-in learner."
    )


@scores.register
def _constant(fit: ConstantFit, rows: Rows) -> Tensor:
    return rows.X.for_each_row(fit.values)


@scores.register
def _widened(fit: WidenedFit, rows: Rows) -> Tensor:
    places = np.full(fit.n_classes, len(fit.present))
    places[fit.present] = np.arange(len(fit.present))
    absent = rows.X.for_each_row([float(fit.absent_score)])
    return side_by_side([scores(fit.inner, rows), absent]).columns(places)


@scores.register
def _linear(fit: LinearFit, rows: Rows) -> Tensor:
    return _linked(rows.X @ fit.weights.T + fit.intercepts, fit.link, len(fit.weights))


@scores.register
def _additive(fit: AdditiveFit, rows: Rows) -> Tensor:
    segments = fit.segments
    terms = rows.X.columns(segments.columns).op("Max", segments.low).op("Min", segments.high)
    return scores(fit.linear, rows._replace(X=terms))


@scores.register
def _radial(fit: RBFFit, rows: Rows) -> Tensor:
    decisions = rows.X.for_each_row(fit.intercepts)
    if len(fit.support):
        decisions += (_distances(rows.X, fit.support) * -fit.gamma).op("Exp") @ fit.coef.T
    return _linked(decisions, fit.link, len(fit.coef))


@scores.register
def _neighbours(fit: NeighboursFit, rows: Rows) -> Tensor:
    """The neighbours' mean vote. Rows tied at the k-th distance share the places that are left."""
    k, distances = min(fit.neighbours, len(fit.X)), _distances(rows.X, fit.X)
    edge = distances.smallest(k)[0].columns([k - 1])
    slack = (edge + 1.0) * TIE
    inside = distances.op("Less", edge - slack).doubles()
    tied = distances.op("LessOrEqual", edge + slack).doubles() - inside
    vote_weights = (inside - tied.shares() * (inside.sum() - float(k))) * fit.weights
    return vote_weights.shares() @ fit.votes


@scores.register
def _naive_bayes(fit: NaiveBayesFit, rows: Rows) -> Tensor:
    variances = fit.variances + fit.smoothing
    fixed = fit.priors + fit.when_off.sum(axis=1) - np.log(2 * np.pi * variances).sum(axis=1) / 2
    joint = rows.X.for_each_row(fixed)
    if len(fit.numbers):
        gaps = rows.X.columns(fit.numbers[None]) - fit.means
        joint -= (gaps * gaps / (2 * variances)).sum(axis=2, keep=False)
    if len(fit.indicators):
        joint += rows.X.columns(fit.indicators).op("Greater", 0.0).doubles() @ fit.when_on.T
    return _asinh(joint - joint.max())


@scores.register
def _robust(fit: RobustFit, rows: Rows) -> Tensor:
    scaling = fit.scaling
    bent = _asinh((rows.X - scaling.median) / scaling.spread)
    return scores(fit.inner, rows._replace(X=bent * scaling.gain - scaling.mean * scaling.gain))


@scores.register
def _trees(fit: Trees, rows: Rows) -> Tensor:
    return _leaves(fit, rows).look_up(fit.value).sum(keep=False) / float(len(fit.roots))


@scores.register
def _tree_committee(fit: TreeCommittee, rows: Rows) -> Tensor:
    leaves, value = _leaves(fit.trees, rows), fit.trees.value
    if fit.boosted and value.shape[1] == 1:
        return _weighted_median(leaves.look_up(value[:, 0]), fit.weights)
    return (leaves.look_up(value) * fit.weights[:, None]).sum(keep=False) / float(fit.weights.sum())


@scores.register
def _fit_committee(fit: FitCommittee, rows: Rows) -> Tensor:
    each = [scores(member, rows) for member in fit.members]
    if fit.votes:
        each = [own.op("GreaterOrEqual", own.max() - VOTE_TIE).doubles().shares() for own in each]
    return _weighted_sum(each, fit.weights) / float(fit.weights.sum())


@scores.register
def _boosted(fit: BoostedFit, rows: Rows) -> Tensor:
    trees = fit.roots.ravel(), fit.columns, fit.thresholds, fit.children
    leaves = _descend(rows, *trees, None if fit.sets is None else _membership(fit, rows.X))
    by_round = leaves.look_up(fit.values).op("Reshape", [0, *fit.roots.shape])
    sums = by_round.sum(keep=False) + fit.start
    return sums * [-0.5, 0.5] if fit.two_classes else sums


def _membership(fit: BoostedFit, X: Tensor) -> Callable[[Tensor], Tensor]:
    """A function that says, for each row's node in each tree, whether the row is in its set."""
    assert fit.sets is not None
    each = [
        X.columns(np.arange(*run)).op("Greater", 0.0).doubles()
        @ np.arange(1.0, run[1] - run[0] + 1)[:, None]
        for run in fit.categories
    ]
    # A node without a set reads any category, since no code is in the empty set.
    own = (fit.columns[:, None] == fit.categories[:, 0]).argmax(axis=1)
    tables = (own, fit.sets * fit.members.shape[1], fit.members.ravel())
    codes, (category, first, member) = side_by_side(each).integers(), map(X.graph.constant, tables)

    def inside(nodes: Tensor) -> Tensor:
        code = codes.op("GatherElements", nodes.look_up(category), axis=1)
        return (nodes.look_up(first) + code).look_up(member)

    return inside


@scores.register
def _stacked(fit: StackedFit, rows: Rows) -> Tensor:
    mean = _weighted_sum([_outputs(m, rows) for m in fit.members], fit.weights[fit.weights > 0])
    return mean if fit.members[0].scaling is None else _log_shares(mean)


def _outputs(member: Member, rows: Rows) -> Tensor:
    own = scores(member.fit, rows)
    if member.scaling is None:
        return own
    calibration = Calibration(member.scaling[-1], member.scaling[:-1])
    return probabilities(calibration, _log_shares(own) if member.gives_probabilities else own)


def _weighted_sum(parts: list[Tensor], weights: Floats) -> Tensor:
    total: Tensor = reduce(add, (part * w for part, w in zip(parts, weights, strict=True)))
    return total


def _log_shares(shares: Tensor) -> Tensor:
    return (shares + LEAST_SHARE).op("Log")


def _asinh(values: Tensor) -> Tensor:
    """asinh in doubles, which onnxruntime has in single precision only."""
    return values.op("Sign") * (values.op("Abs") + (values * values + 1.0).op("Sqrt")).op("Log")


def _softmax(logits: Tensor) -> Tensor:
    return (logits - logits.max()).op("Exp").shares()


def _linked(linear: Tensor, link: Link, outputs: int) -> Tensor:
    if link != "duels":
        return _softmax(linear) if link == "softmax" else linear
    n_classes = classes_in(outputs)
    pairs = np.array(class_pairs(n_classes))
    own_pairs = np.array([np.flatnonzero((pairs == k).any(axis=1)) for k in range(n_classes)])
    sides = np.where(pairs[own_pairs, 1] == np.arange(n_classes)[:, None], 1.0, -1.0)
    return (linear.columns(own_pairs) * sides).op("ReduceMin", [2], keepdims=0)


def _distances(X: Tensor, others: Floats) -> Tensor:
    """Squared distances, (rows, others)."""
    distances: Tensor = X @ (-2.0 * others.T) + (X * X).sum() + np.vecdot(others, others)
    return distances


def _leaves(trees: Trees, rows: Rows) -> Tensor:
    splits, nodes = trees.column >= 0, np.arange(len(trees.column))[:, None]
    children = np.where(splits[:, None], nodes + trees.child[:, None] + [0, 1], nodes)
    thresholds = np.where(splits, trees.threshold, 0.0)
    return _descend(rows, trees.roots, np.maximum(trees.column, 0), thresholds, children)


def _descend(
    rows: Rows,
    roots: Ints,
    columns: Array,
    thresholds: Floats,
    children: Ints,
    inside: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Each row's leaf in each tree, (rows, trees). A leaf is both of its own children.

    ONNX's own tree operators round to single precision, except in an opset that few can run.
    """
    tables = (columns, rows.settled(columns, thresholds), children.ravel())
    column, threshold, child = map(rows.X.graph.constant, tables)
    nodes, level = rows.X.for_each_row(roots), roots
    while len(level := level[children[level, 0] != level]):
        cells = rows.X.op("GatherElements", nodes.look_up(column), axis=1)
        above = cells.op("Greater", nodes.look_up(threshold))
        second = (above if inside is None else above.op("Or", inside(nodes))).integers()
        nodes, level = (nodes + nodes + second).look_up(child), children[level].ravel()
    return nodes


def _weighted_median(values: Tensor, weights: Floats) -> Tensor:
    ordered, order = values.smallest(len(weights))
    below = order.look_up(weights).op("CumSum", 1)
    place = below.op("Less", below.max() / 2.0).doubles().sum().integers()
    return ordered.op("GatherElements", place, axis=1)
