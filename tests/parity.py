"""Tests that pass if nbnet gives what MXNet 1.9.1 gave for the same code.

Such a test uses the `mx` of this module, and shows its results to the `see` fixture. To record
them afresh, run the file under a Python that has MXNet:

    NBNET_RECORD_MXNET=1 python -m pytest tests/gluon/test_layers_as_mxnet.py
"""

import builtins
import importlib
import json
import os
import random
import traceback
import types
import warnings

import numpy as np
import pytest

RECORDING = bool(os.environ.get("NBNET_RECORD_MXNET"))
VERSION = 1
mx = importlib.import_module("mxnet" if RECORDING else "nbnet")

_KEPT_WHOLE = 6  # a larger array is kept as that many random projections


def values(*shape, seed=0, dtype="float32"):
    """An array of reproducible numbers in (-1, 1)."""
    return mx.nd.array(np.random.RandomState(seed).uniform(-1, 1, shape), dtype=dtype)


def filled(block, *inputs):
    """`block`, with reproducible values in all its parameters."""
    block.initialize()
    if inputs:
        block(*inputs)
    for seed, (name, each) in enumerate(sorted(block._collect_params_with_prefix().items())):
        data = values(*each.shape, seed=seed + 100, dtype=each.dtype)
        each.set_data(data.abs() + 0.5 if name.endswith("var") else data)
    return block


def trained(block, *inputs, seed=7):
    """The outputs of `block` in training, and the gradients of its inputs and parameters."""
    arrays = _arrays_in(inputs)
    for each in arrays:
        each.attach_grad()
    with mx.autograd.record():
        result = block(*inputs)
        outputs = _arrays_in([result])
        total = sum((y * values(*y.shape, seed=seed, dtype=y.dtype)).sum() for y in outputs)
    total.backward()
    named = sorted(block._collect_params_with_prefix().items())
    return result, [x.grad for x in arrays], {k: p.grad() for k, p in named if p.grad_req != "null"}


def _arrays_in(nested):
    if isinstance(nested, list | tuple):
        return [array for each in nested for array in _arrays_in(each)]
    return [nested] if isinstance(nested, mx.nd.NDArray) else []


def plain(value):
    """`value` as JSON."""
    if isinstance(value, mx.nd.NDArray | np.ndarray):
        is_numpy = isinstance(value, np.ndarray)
        where = "numpy" if is_numpy else f"{value.stype} {value.context}"
        numbers = (value if is_numpy else value.asnumpy()).astype(float).ravel()
        if (size := numbers.size) > _KEPT_WHOLE:
            numbers = np.random.RandomState(0).randn(_KEPT_WHOLE, size) @ numbers / size**0.5
        kind = f"{np.dtype(value.dtype)} {tuple(value.shape)} {where}"
        return {"array": kind, "numbers": [float(f"{each:.6g}") for each in numbers]}
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range | type({}.keys())):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    return value if isinstance(value, bool | int | float | str | None) else str(value)


def _outcome(value):
    if not isinstance(value, types.FunctionType | types.MethodType):
        return plain(value)
    try:
        return plain(value())
    except Exception as error:
        known = ("MXNetError", "DeferredInitializationError", *vars(builtins))
        kinds = [each.__name__ for each in type(error).__mro__ if each.__name__ in known]
        return {"raises": kinds[0]} if RECORDING else {"raises": kinds, "message": str(error)}


def _agree(found, expected, tol):
    if isinstance(expected, dict) and isinstance(found, dict):
        if "raises" in expected:
            return expected["raises"] in found.get("raises", ())
        if "array" in expected:
            scale = max([1, *(abs(x) for x in expected["numbers"] if np.isfinite(x))])
            return found.get("array") == expected["array"] and np.allclose(
                found["numbers"], expected["numbers"], 0, tol * scale, equal_nan=True
            )
        return found.keys() == expected.keys() and all(
            _agree(found[key], expected[key], tol) for key in expected
        )
    if isinstance(expected, list) and isinstance(found, list):
        pairs = zip(found, expected, strict=False)
        return len(found) == len(expected) and all(_agree(*pair, tol) for pair in pairs)
    if isinstance(expected, float) and isinstance(found, int | float):
        return bool(np.isclose(found, expected, tol, 1e-9, equal_nan=True))
    return found == expected


def _read(path):
    return json.loads(path.read_text()) if path.exists() else {"version": VERSION}


@pytest.fixture
def see(request, tmp_path, monkeypatch):
    """`see(*values)` compares with the record. A function is called, and may raise."""
    path = request.path.parent / "recorded" / f"{request.path.stem.removeprefix('test_')}.json"
    name, seen = request.node.name, []

    def see(*found, tol=2e-4):
        line = traceback.extract_stack(limit=2)[0]
        seen.extend((_outcome(each), tol, f"line {line.lineno}: {line.line}") for each in found)

    monkeypatch.chdir(tmp_path)
    for seed in (random.seed, np.random.seed, mx.random.seed):
        seed(0)
    with mx.name.NameManager(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield see
    record = _read(path)
    if RECORDING:
        record[name] = [outcome for outcome, _, _ in seen]
        rows = (f"{json.dumps(k)}:{json.dumps(v, separators=',:')}" for k, v in record.items())
        path.parent.mkdir(exist_ok=True)
        path.write_text("{\n" + ",\n".join(rows) + "\n}\n")
        return
    assert record["version"] == VERSION
    wrong = [
        f"{line}\n  nbnet {_differing(found, expected, tol)}"
        for (found, tol, line), expected in zip(seen, record[name], strict=False)
        if not _agree(found, expected, tol)
    ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
    assert seen and len(seen) == len(record[name])


def _differing(found, expected, tol):
    """The first part in which the two differ."""
    if type(found) is type(expected) is list and len(found) == len(expected):
        pairs = list(enumerate(zip(found, expected, strict=True)))
    elif type(found) is type(expected) is dict and found.keys() == expected.keys():
        pairs = [] if "array" in found else [(k, (found[k], expected[k])) for k in found]
    else:
        pairs = []
    for key, pair in pairs:
        if not _agree(*pair, tol):
            return f"[{key!r}] {_differing(*pair, tol)}"
    return f"{found!s:.400}\n  MXNet {expected!s:.400}"
