import json

import numpy as np
import pytest

from fewfold import InputError
from fewfold.learners.base import ConstantFit, WidenedFit
from fewfold.storage import freeze, thaw


def test_a_nested_value_survives_strict_json():
    value = {("a", 1): WidenedFit(ConstantFit(np.ones(2)), np.array([0, 2]), 3, -np.inf)}
    arrays = {}
    back = thaw(json.loads(json.dumps(freeze(value, arrays), allow_nan=False)), arrays)
    assert back["a", 1].scores(np.zeros((1, 0))).tolist() == [[1, -np.inf, 1]]


def test_only_registered_classes_are_stored_or_made():
    with pytest.raises(TypeError, match="not storable"):
        freeze(object(), {})
    with pytest.raises(InputError, match="Path"):
        thaw({"type": "pathlib.Path", "fields": {}}, {})
