"""What the edge cases are written in. It also runs under MXNet, so it imports neither framework."""

import json
import warnings
import zlib

import numpy as np


class Tools:
    """Each public method is a name that a case may use, beside `mx`, `nd`, `sym` and `np`."""

    def __init__(self, mx):
        self._mx = mx

    def _run(self, case):
        """What the expression gives, as plain data."""
        mx = self._mx
        self._random = np.random.RandomState(zlib.crc32(case.encode()))
        names = {name: getattr(self, name) for name in dir(self) if name[0] != "_"}
        names.update(mx=mx, nd=mx.nd, sym=mx.sym, np=np, V=mx.sym.var, nan=np.nan, inf=np.inf)
        with mx.name.NameManager(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._plain(eval(case, names))

    def _plain(self, value):
        mx = self._mx
        if isinstance(value, mx.nd.NDArray):
            return {**self._plain(value.asnumpy()), "stype": value.stype}
        if isinstance(value, float):
            value = np.float64(value)
        if isinstance(value, (np.ndarray, np.generic)):
            values = [float(f"{x:.7g}") for x in value.astype(float).ravel()]
            return {"shape": list(value.shape), "dtype": value.dtype.name, "values": values}
        if isinstance(value, mx.sym.Symbol):
            return [value.list_arguments(), value.list_auxiliary_states(), value.list_outputs()]
        if isinstance(value, dict):
            return [[key, self._plain(value[key])] for key in sorted(value)]
        if isinstance(value, (list, tuple)):
            return [self._plain(each) for each in value]
        if isinstance(value, type):
            return value.__name__
        return value if isinstance(value, (int, float, str, type(None))) else str(value)

    def A(self, values, dtype="float32"):  # noqa: N802
        return self._mx.nd.array(values, dtype=dtype)

    def R(self, *shape, dtype="float32", low=-2, high=2):  # noqa: N802
        """Random values; for an integer type, from 1 to 6."""
        if np.dtype(dtype).kind != "f":
            return self.A(self._random.randint(1, 7, shape), dtype)
        return self.A(self._random.uniform(low, high, shape), dtype)

    def P(self, *shape, dtype="float32"):  # noqa: N802
        """Random values between 0.1 and 0.9."""
        return self.R(*shape, dtype=dtype, low=0.1, high=0.9)

    def K(self, limit, *shape, dtype="float32"):  # noqa: N802
        """Random indices below `limit`."""
        return self.A(self._random.randint(0, limit, shape), dtype)

    def S(self, stype, *shape):  # noqa: N802
        """Random sparse values, of which the second row has none."""
        values = self._random.uniform(0.1, 0.9, shape) * (self._random.rand(*shape) < 0.6)
        values[1:2] = 0
        return self.A(values).tostype(stype)

    def PD(self, *shape):  # noqa: N802
        """Positive definite matrices."""
        root = self._random.uniform(-1, 1, shape)
        return self.A(root @ root.swapaxes(-1, -2) + np.eye(shape[-1]))

    def _function(self, space, name):
        if callable(name):
            return name
        space = space._internal if name[0] == "_" else space
        for part in name.split("."):
            space = getattr(space, part)
        return space

    def run(self, name, *inputs, **attributes):
        """The results, and the inputs afterwards."""
        results = self._function(self._mx.nd, name)(*inputs, **attributes)
        self._mx.nd.waitall()
        return results, inputs

    def grad(self, name, *inputs, wrt=None, **attributes):
        """The results, and the gradients of the first `wrt` inputs for random head gradients."""
        for each in inputs[:wrt]:
            each.attach_grad()
        with self._mx.autograd.record():
            results = self._function(self._mx.nd, name)(*inputs, **attributes)
        outputs = list(results) if isinstance(results, (list, tuple)) else [results]
        self._mx.autograd.backward(outputs, [self.R(*y.shape, dtype=y.dtype) for y in outputs])
        return results, [each.grad for each in inputs[:wrt]]

    def grad2(self, name, *inputs, **attributes):
        """The gradients of a random weighting of the first input's gradient."""
        autograd = self._mx.autograd
        for each in inputs:
            each.attach_grad()
        with autograd.record():
            y = self._function(self._mx.nd, name)(*inputs, **attributes)
            [slope] = autograd.grad(y, [inputs[0]], [self.R(*y.shape)], create_graph=True)
        slope.backward(self.R(*slope.shape))
        return slope, [each.grad for each in inputs]

    def graph(self, name, *inputs, **attributes):
        """The names, shapes and types of the operator as a Symbol, given its first inputs."""
        sym = self._mx.sym
        variables = [sym.var(f"x{i}", shape=x.shape, dtype=x.dtype) for i, x in enumerate(inputs)]
        symbol = self._function(sym, name)(*variables, **attributes)
        operator = json.loads(symbol.tojson())["nodes"][-1]["op"]
        return symbol, operator, symbol.infer_shape_partial(), symbol.infer_type_partial()

    def bound(self, symbol, **arrays):
        """The outputs and gradients of a Symbol that has been through JSON."""
        symbol = symbol if hasattr(symbol, "tojson") else self._mx.sym.Group(self._flat(symbol))
        gradients = {name: array.zeros_like() for name, array in arrays.items()}
        executor = self._mx.sym.load_json(symbol.tojson()).bind(self._mx.cpu(), arrays, gradients)
        outputs = executor.forward(is_train=True)
        executor.backward([self.R(*y.shape, dtype=y.dtype) for y in outputs])
        return outputs, gradients

    def _flat(self, nested):
        if isinstance(nested, (list, tuple)):
            return [leaf for each in nested for leaf in self._flat(each)]
        return [nested]

    def put(self, array, key, value):
        array[key] = value
        return array


def difference(found, wanted):
    """Where two results differ, or None."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key in sorted(wanted.keys() - {"values"}):
            if found.get(key) != wanted[key]:
                return f"{key} is {found.get(key)}, not {wanted[key]}"
        tolerance = 3e-2 if wanted["dtype"] == "float16" else 3e-4
        close = np.isclose(found["values"], wanted["values"], tolerance, tolerance, equal_nan=True)
        if close.all():
            return None
        found, wanted = (np.array(each["values"])[~close][:4] for each in (found, wanted))
        return f"{(~close).sum()} of {close.size} values: {found}, not {wanted}"
    if isinstance(wanted, list) and isinstance(found, list) and len(found) == len(wanted):
        problems = [difference(item, wanted[index]) for index, item in enumerate(found)]
        return next((f"[{index}] {text}" for index, text in enumerate(problems) if text), None)
    return None if found == wanted else f"{found!r:.110}, not {wanted!r:.110}"
