"""A well-formed file whose model would send a kernel outside its arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fewfold.ledger.files import Damaged, pack, read_value
from fewfold.procedure.model import Delivered

MODELS = Path(__file__).parents[1] / "stored" / "format-1" / "models"


def changed(value, names, change):
    name, _, rest = names.partition(".")
    part = getattr(value, name)
    return replace(value, **{name: changed(part, rest, change) if rest else change(part)})


@pytest.mark.parametrize(
    ("learner", "field", "change"),
    [
        ("forest", "fit.trees.child", lambda child: child + 10**8),
        ("forest", "fit.trees.child", lambda child: 0 * child),
        ("forest", "fit.trees.child", lambda child: child.astype(float)),
        ("forest", "fit.trees.column", lambda column: np.where(column >= 0, 10**6, column)),
        ("forest", "fit.trees.column", np.abs),
        ("forest", "fit.trees.roots", lambda roots: roots - 1),
        ("forest", "fit.trees.threshold", lambda threshold: threshold[:1]),
        ("forest", "fit.trees.roots", lambda _: "text"),
        ("boosting", "fit.children", lambda children: children + 10**8),
        ("boosting", "fit.columns", lambda columns: columns + 100),
        ("boosting", "fit.children", lambda children: children[:, :1]),
        ("boosting", "fit.members", lambda members: np.vstack([members, members])),
        ("boosting", "fit.sets", lambda _: np.zeros(1, int)),
        ("boosting", "fit.categories", lambda _: np.array([[0, 2]])),
        ("boosting", "fit.categories", lambda _: np.array([[-5, -4]])),
        ("knn", "fit.weights", lambda weights: weights[:1]),
        ("knn", "fit.neighbours", lambda _: -(10**8)),
        ("ridge", "encoder.starts", lambda starts: starts * 100),
        ("ridge", "encoder.scale", lambda scale: scale[:1]),
    ],
)
def test_a_model_with_wrong_indices_is_damaged(tmp_path, learner, field, change):
    delivered = read_value(MODELS / f"{learner}-regression.npz", Delivered)
    (path := tmp_path / "model.npz").write_bytes(
        pack(changed(delivered, f"model.{field}", change), "key")
    )
    with pytest.raises(Damaged, match="is damaged"):
        read_value(path, Delivered)
