"""What MXNet 1.9.1 computed and wrote, as kept in `data/`.

`operators.json` lists calls of operators. For each, `operators.npz` holds `in<i>`, `out<i>`, the
head gradients `head<i>`, the gradients `grad<i>`, and `after<i>` for an input that changes.
`models/models.json` lists files; `models/<id>.npz` holds what they should yield.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx

DATA = Path(__file__).with_name("data")
MODELS = DATA / "models"


class Recording:
    """An entry of a JSON list, whose fields are attributes, and its arrays."""

    def __init__(self, fields, arrays):
        self.label_names, self.in_place, self.np_shape = None, False, False
        vars(self).update(fields)
        self.arrays = arrays

    def group(self, prefix):
        names = [name for name in self.arrays if name.startswith(prefix)]
        return {name.removeprefix(prefix): self.arrays[name] for name in names}

    def series(self, prefix):
        found = self.group(prefix)
        return [found[key] for key in sorted(found, key=int)]

    def path(self, suffix=""):
        return str(MODELS / f"{self.id}{suffix}")


def _entries(path):
    return json.loads(path.read_text())["cases"]


def operator_calls():
    arrays = {}
    with np.load(DATA / "operators.npz") as store:
        for key in store.files:
            case, name = key.split("/")
            arrays.setdefault(case, {})[name] = store[key]
    entries = _entries(DATA / "operators.json")
    return [_corrected(Recording(each, arrays[each["id"]])) for each in entries]


def _corrected(case):
    """Where MXNet is silently wrong: the call that means what it did, or else the right value."""
    arrays = case.arrays
    if case.id in ("take-01", "take-03", "pick-01", "pick-03"):
        case.attrs["mode"] = "clip"
    elif case.id in ("one_hot-01", "one_hot-02"):
        arrays["in0"][arrays["in0"] >= case.attrs["depth"]] = -1
    elif case.id in ("broadcast_div-01", "_div_scalar-02"):
        divisor = arrays.get("in1", case.attrs.get("scalar"))
        arrays["out0"] = (arrays["in0"] / divisor).astype("float32")
    elif case.id.startswith("SoftmaxOutput") and case.attrs.get("out_grad"):
        arrays["grad0"] = arrays["grad0"] / arrays["out0"] * arrays["head0"]  # it took the output
    return case


def model_files():
    entries = _entries(MODELS / "models.json")
    return [Recording(each, dict(np.load(MODELS / f"{each['id']}.npz"))) for each in entries]


def for_each(recordings, form):
    """Runs a test on each recording that was made in this form."""
    chosen = [each for each in recordings if form in each.forms]
    return pytest.mark.parametrize("case", chosen, ids=[each.id for each in chosen])


def array(values):
    return mx.nd.array(values, dtype=values.dtype)


def with_tuples(attributes):
    return {k: tuple(v) if isinstance(v, list) else v for k, v in attributes.items()}


def assert_close(found, wanted, tolerance=1e-4, floor=1e-6, what=""):
    """Shapes, types and integers are equal. Floats may differ by `tolerance`, relatively."""
    found = np.asarray(found)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), what
    if wanted.dtype.kind != "f":
        np.testing.assert_array_equal(found, wanted, err_msg=what)
        return
    tolerance = max(tolerance, 5e-3) if wanted.dtype == np.float16 else tolerance
    found, wanted = found.astype(float), wanted.astype(float)
    peak = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    np.testing.assert_allclose(found, wanted, tolerance, floor + tolerance * peak / 5, err_msg=what)
