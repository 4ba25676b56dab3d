from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import sem

from fewfold.data.target import Target
from fewfold.learners import LEARNERS
from fewfold.metrics import METRICS
from fewfold.options import Searching
from fewfold.procedure import inner
from fewfold.procedure.choice import choose, choose_at_size, hopeless
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.tuning import InnerLoss, finishers
from fewfold.selection.base import Selector
from fewfold.selection.path import ranked
from tests.matrices import blank_task
from tests.tables import as_frame, planted, task_of

ROWS = 400
Y = np.resize([1.0, -1.0], ROWS)
LOSS = InnerLoss(Target.of(Y, 0), np.arange(ROWS), METRICS["mean_squared_error"])


def with_losses(*sizes):
    """A contender whose squared errors at each size are these numbers, or these arrays."""
    errors = np.sqrt([np.broadcast_to(losses, ROWS) for losses in sizes])
    return LOSS.tune(LEARNERS["ridge"], (Y + errors)[:, None, :, None])


# Added to a loss, it gives that a standard error of 0.021, so the margin is at its widest, 0.02.
ROUGH = np.resize([0.42, 0.42, -0.42, -0.42], ROWS)
SIZES = (1, 2, 8, 20, 50)


def rough(*losses):
    return with_losses(*(loss + ROUGH for loss in losses))


def unsure(error):
    """Added to a loss, it keeps the mean and gives the paired difference this standard error."""
    signs = np.resize([1.0, -1.0], ROWS) * (ROUGH > 0)
    return signs * error / sem(signs)


def among(rule="frugal"):
    """The empty subset, two selectors at `SIZES`, and all 64 features."""
    options = Searching(["anova", "lasso"], ["ridge"], size_rule=rule)
    specification = specify(task_of(as_frame(*planted(20, 64, classes=0))), options)
    empty, first, second, whole = specification.contenders
    contenders = (empty, *(replace(c, sizes=SIZES) for c in (first, second)), whole)
    return replace(specification, contenders=contenders)


def chosen(tuned, rule="frugal"):
    specification = among(rule)
    at, size, _ = choose(tuned, specification, range(4))
    return at, specification.contenders[at].sizes[size]


@pytest.mark.parametrize(("lead", "winner"), [(0.019, 1), (0.021, 2)])
def test_a_later_contender_must_lead_by_the_margin(lead, winner):
    tuned = {1: rough(0.9, 0.9, 0.6, 0.6, 0.6), 2: rough(0.9, 0.9, 0.6 - lead, 0.6, 0.6)}
    assert chosen(tuned) == (winner, 8)
    assert choose_at_size(tuned, among(), 8, [1, 2]).contender == winner
    assert choose_at_size(tuned, among(), 20, [1, 2]).contender == 1


@pytest.mark.parametrize(("errors", "size"), [(0.9, 2), (1.1, 8)])
def test_the_margin_is_no_wider_than_the_standard_error_of_the_skill(errors, size):
    """A model that is nearly exact may not give up 0.02 for a shorter list."""
    best = 0.01 + ROUGH / 50
    assert chosen({1: with_losses(0.9, best + errors * sem(best), best, best, best)}) == (1, size)


@pytest.mark.parametrize(("error", "size"), [(0.019, 8), (0.021, 20)])
def test_a_step_down_must_be_within_the_margin_by_half_a_paired_error(error, size):
    assert chosen({1: rough(0.9, 0.9, 0.61 + unsure(error), 0.6, 0.6)}) == (1, size)


@pytest.mark.parametrize(("lucky", "size"), [(0.58, 20), (0.57, 2)])
def test_below_a_size_that_failed_it_takes_one_and_a_half_paired_errors(lucky, size):
    assert chosen({1: rough(0.9, lucky + unsure(0.03), 0.7, 0.6, 0.6)}) == (1, size)


def test_a_size_is_held_against_the_best_larger_one_and_not_the_largest():
    assert chosen({1: rough(0.9, 0.6, 0.5, 0.6, 0.6)}) == (1, 8)


@pytest.mark.parametrize(("gain", "expected"), [(0.039, (1, 20)), (0.041, (3, 64))])
def test_over_twenty_features_must_be_better_by_the_margin_and_two_errors(gain, expected):
    tuned = {1: rough(0.9, 0.9, 0.9, 0.6, 0.6), 3: rough(0.6 - gain + unsure(0.01))}
    assert chosen(tuned) == expected


def test_of_long_lists_that_are_about_as_good_the_shortest_is_taken():
    assert chosen({1: rough(0.9, 0.9, 0.9, 0.6, 0.5), 3: rough(0.49)}) == (1, 50)


@pytest.mark.parametrize(
    ("rule", "expected"), [("frugal", (1, 8)), ("one-se", (1, 20)), ("best", (3, 64))]
)
def test_the_other_rules_go_by_the_least_loss_of_all(rule, expected):
    assert chosen({1: rough(0.9, 0.9, 0.615, 0.6, 0.6), 3: rough(0.59)}, rule) == expected


@pytest.mark.parametrize(
    ("rule", "loss", "at"),
    [("frugal", 0.981, 0), ("frugal", 0.979, 1), ("best", 0.999, 1), ("best", 1.001, 0)],
)
def test_a_model_that_has_shown_nothing_gives_way_to_the_base_rate(rule, loss, at):
    assert chosen({0: with_losses(1.0), 1: rough(loss, 2, 2, 2, 2)}, rule)[0] == at


def test_a_contender_is_not_stopped_while_the_margin_or_the_limit_could_save_it():
    ahead = rough(0.9, 0.9, 0.9, 0.6, 0.43)
    assert hopeless({1: rough(0.9, 0.9, 0.9, 0.619, 0.9), 2: ahead}, among()) == []
    assert hopeless({1: rough(0.9, 0.9, 0.9, 0.621, 0.9), 2: ahead}, among()) == [1]


def least_loss(procedure):
    return min(one.least for one in finishers(procedure.tuned).values())


def test_a_hopeless_contender_stops_early_and_changes_nothing_for_the_others(monkeypatch):
    X = np.random.default_rng(0).standard_normal((800, 4))
    task = task_of(as_frame(X, (X[:, 0] * X[:, 1] > 0).astype(int)))
    specification = specify(task, Searching(["relieff"], ["lda", "tree", "knn"]))
    raced = Procedure(task, task.rows, specification, 0)
    monkeypatch.setattr(inner, "_checks", lambda splits: set())
    full = Procedure(task, task.rows, specification, 0)
    rows = {specification.contenders[at].name: one.loss.rows for at, one in raced.tuned.items()}
    assert (rows["relieff + lda"], rows["relieff + tree"]) == (160, 800)
    assert raced.winner() == full.winner()
    assert least_loss(raced) == least_loss(full)
    stopped = list(rows).index("relieff + lda")
    assert raced.model(raced.best_of([stopped])).learner == "lda"


@dataclass(frozen=True)
class Fickle(Selector):
    """Puts the only useful feature second in inner folds, and at `place` on all 100 rows."""

    name = "fickle"
    place: int

    def _path(self, data, search):
        merit = -np.arange(12.0)
        merit[0] = -0.5 - (self.place if len(data.y) == 100 else 1)
        return ranked(merit, search.keep)


@pytest.mark.parametrize(("place", "size"), [(1, 2), (2, 3), (3, 4), (4, 2)])
def test_the_size_grows_to_hold_what_every_inner_fold_chose(place, size):
    task = task_of(as_frame(*planted(100, 12, classes=0, useful=1, shift=5)))
    specification = specify(task, Searching(["anova"], ["ridge"]))
    fickle = replace(specification.contenders[1], selector=Fickle(place))
    procedure = Procedure(task, task.rows, replace(specification, contenders=(fickle,)), 0)
    features = procedure.model(procedure.winner()).features
    assert (len(features), 0 in features) == (size, place < 4)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("shape", [(60, 2_000), (500, 30), (5_000, 50), (200_000, 100)])
def test_the_standard_study_holds_every_family(shape, classes):
    y = np.arange(shape[0]) % 2 if classes else np.linspace(0, 1, shape[0])
    task = replace(blank_task(*shape), target=Target.of(y, classes))
    contenders = specify(task, Searching()).contenders
    linear, names = "logistic" if classes else "ridge", [c.name for c in contenders]
    forward = [name for name in names if name.startswith("forward-ridge")]
    assert forward == [f"forward-ridge + {name}" for name in (linear, "additive", "averaging")]
    selecting, whole = (
        {c.learner for c in contenders if c.role == r} for r in ("selection", "all")
    )
    assert selecting & whole


def default_model(X, y):
    task = task_of(as_frame(X, y))
    procedure = Procedure(task, task.rows, specify(task, Searching()), 0)
    return procedure.model(procedure.winner())


def test_the_default_is_the_plainest_model_that_the_boundary_allows():
    X = np.random.default_rng(0).standard_normal((300, 10))
    a, b, unseen = X[:, 0], X[:, 1], X[:, 9]
    boundaries = a + b + unseen > 0, a + np.abs(b) * 2 + unseen / 2 > 1.5, a * b > 0
    models = [default_model(X[:, :9], y.astype(int)) for y in boundaries]
    assert [sorted(model.features) for model in models] == [[0, 1]] * 3
    assert [model.learner for model in models] == ["logistic", "additive", "averaging"]


def test_a_long_tailed_target_is_logged_only_where_that_predicts_better():
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((200, 4)), rng.standard_normal(200)
    product = default_model(X, np.exp(X[:, 0] / 2 + X[:, 1] / 2 + noise / 10))
    assert (product.link.name, product.learner) == ("log", "ridge")
    assert np.allclose(product.coefficients().weights, 0.5, atol=0.03)
    total = default_model(np.exp(X), np.exp(X[:, 0]) + np.exp(X[:, 1]) + np.abs(noise) / 10)
    assert (total.link.name, total.learner) == ("identity", "ridge")
