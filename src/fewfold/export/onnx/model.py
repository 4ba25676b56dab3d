"""A whole ONNX model: inputs, preprocessing, the fit, calibration and the decision rule."""

import json
from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, helper

from fewfold.arrays import Floats
from fewfold.data.reading.date_parts import definitions
from fewfold.data.summary import TextShares
from fewfold.data.task import Label
from fewfold.errors import InputError
from fewfold.export.columns import encoded_columns
from fewfold.export.onnx.fits import probabilities, scores
from fewfold.export.onnx.graph import IR_VERSION, Graph, Tensor
from fewfold.export.onnx.inputs import encode
from fewfold.export.privacy import privacy
from fewfold.procedure.links.base import Identity, Link
from fewfold.procedure.links.classes import Decision
from fewfold.procedure.links.counts import Rate
from fewfold.procedure.links.numbers import BackTransform, Line
from fewfold.procedure.links.survival import Hazard, SubdistributionHazard
from fewfold.procedure.model import Delivered
from fewfold.version import __version__

_MOST_BYTES = 2_000_000_000  # Protocol Buffers stop at 2 GiB.


class _Output(NamedTuple):
    """One output of the graph.

    shape: that of one row's part.
    facts: what the file's metadata says of it.
    """

    tensor: Tensor
    type: int = TensorProto.DOUBLE
    shape: tuple[int, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()


def to_onnx(delivered: Delivered, training_rows: int = 0) -> ModelProto:
    """The delivered model in ONNX.

    Inputs are (rows, 1), best first. `probabilities` is a matrix, other outputs (rows,).
    """
    dates, delivered = definitions(delivered.schema), _with_dates_given(delivered)
    model, schema, classes = delivered.model, delivered.schema, delivered.classes
    names = delivered.columns
    graph, rows = Graph(names), "rows" if names else 1
    margins = scores(model.fit, encode(graph, schema, encoded_columns(delivered)))
    facts, outputs = {"classes": json.dumps(classes, ensure_ascii=False)}, []
    made = _outputs(model.link, margins, classes)
    if exposure := schema.conventions.exposure:
        made["prediction"] = _over(made["prediction"], Tensor(graph, exposure).columns(0))
    for name, output in made.items():
        while name in names:  # Inputs and outputs share one set of names.
            name += "_"
        graph.name(output.tensor, name)
        outputs.append(helper.make_tensor_value_info(name, output.type, [rows, *output.shape]))
        facts.update(output.facts)
    facts |= {"date_parts": json.dumps(dates, ensure_ascii=False)} if dates else {}
    facts["privacy"] = json.dumps(privacy(delivered, training_rows))
    kinds = {True: TensorProto.STRING, False: TensorProto.DOUBLE}
    texts = {schema.source(j) for j in (*schema.levels, *schema.derived)}
    inputs = [
        helper.make_tensor_value_info(name, kinds[name in texts], [rows, 1]) for name in names
    ]
    _check_size(graph)
    proto = helper.make_model(
        helper.make_graph(
            graph.nodes, model.learner, inputs, outputs, graph.constants, value_info=graph.types
        ),
        opset_imports=graph.opsets(),
        ir_version=IR_VERSION,
        producer_name="fewfold",
        producer_version=__version__,
    )
    helper.set_model_props(proto, facts)
    return proto


def _with_dates_given(delivered: Delivered) -> Delivered:
    """The model with each part of a date as an input of its own, since ONNX has no calendar."""
    schema = delivered.schema
    if not definitions(schema):
        return delivered
    others = {j: made for j, made in schema.derived.items() if not made.of_date}
    texts = dict.fromkeys(definitions(schema), TextShares(0.0))
    summary = schema.summary and replace(schema.summary, texts={**schema.summary.texts, **texts})
    return replace(delivered, schema=replace(schema, derived=others, summary=summary))


@singledispatch
def _outputs(link: Link, margins: Tensor, classes: tuple[Label, ...]) -> dict[str, _Output]:
    """The model's outputs by name. A new link registers a function here."""
    raise InputError(f'a model with the link "{link.name}" has no ONNX form. Use Study.estimator.')


@_outputs.register
def _identity(link: Identity, margins: Tensor, classes: tuple[Label, ...]) -> dict[str, _Output]:
    return {"prediction": _Output(margins.columns(0))}


@_outputs.register
def _line(link: Line, margins: Tensor, classes: tuple[Label, ...]) -> dict[str, _Output]:
    return {"prediction": _Output(_rescaled(margins, link.slope, link.shift))}


@_outputs.register
def _exponential(
    link: BackTransform | Rate, margins: Tensor, classes: tuple[Label, ...]
) -> dict[str, _Output]:
    logs = _rescaled(margins, link.slope, float(link.shift))
    return {"prediction": _Output(logs.op("Exp").op("Min", [link.most]))}


def _rescaled(margins: Tensor, slope: float, shift: float) -> Tensor:
    return margins.columns(0) * slope + shift


def _over(rates: _Output, exposure: Tensor) -> _Output:
    """Expected counts. A graph cannot refuse a negative exposure, so that gives NaN."""
    return _Output(exposure.op("Less", 0.0).op("Where", np.nan, rates.tensor * exposure))


@_outputs.register
def _survival(link: Hazard, margins: Tensor, classes: tuple[Label, ...]) -> dict[str, _Output]:
    risks = _rescaled(margins, float(link.slope), float(link.offset))
    # On the log scale, a huge risk times a baseline of 0 is not undefined.
    with np.errstate(divide="ignore"):
        log_baseline = float(np.log(link.baseline(np.array([link.horizon]))[0]))
    survival = (risks + log_baseline).op("Exp").op("Neg").op("Exp")
    facts = (("horizon", json.dumps(link.horizon)),)
    found = {"prediction": _Output(risks), "survival": _Output(survival, facts=facts)}
    if isinstance(link, SubdistributionHazard):
        found["cumulative_incidence"] = _Output(survival.op("Neg") + 1.0)
    return found


@_outputs.register
def _classes(link: Decision, margins: Tensor, classes: tuple[Label, ...]) -> dict[str, _Output]:
    shares, labels = probabilities(link.calibration, margins), np.array(classes)
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    label_type = helper.np_dtype_to_tensor_dtype(labels.dtype)
    return {
        "prediction": _Output(_decide(shares, link.stakes).look_up(labels), label_type),
        "probabilities": _Output(shares, shape=(len(classes),)),
    }


def _decide(shares: Tensor, stakes: Floats) -> Tensor:
    """Each row's class code, by the rule of `procedure.links.classes.decide`."""
    worth = (shares * stakes * 1e12).op("Round")
    tied = worth.op("Equal", worth.max())
    return tied.op("Where", (shares * 1e12).op("Round"), -1.0).op("ArgMax", axis=1, keepdims=0)


def _check_size(graph: Graph) -> None:
    if sum(constant.ByteSize() for constant in graph.constants) > _MOST_BYTES:
        raise InputError(
            "this model is larger than the 2 GB that an ONNX file can hold. Run the study again "
            "with --max-features, or with a linear learner."
        )
