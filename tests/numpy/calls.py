"""The calls of calls.txt and their inputs. It imports no framework, so that MXNet can run it."""

import ast
import math
from pathlib import Path
from typing import NamedTuple

import numpy

SHAPES = {"a": (2, 3), "b": (2, 3), "n": (2, 3), "v": (3,), "m": (3, 3), "p": (3, 3)}
SHAPES |= {"t": (2, 3, 4), "s": (), "z": (0, 3)}


def variables(seed, dtype="float32"):
    """Floats are between 0 and 1 and all apart, but `n` has both signs and `p` a large diagonal."""
    rng = numpy.random.RandomState(seed)
    count = sum(map(math.prod, SHAPES.values()))
    spare = iter(rng.permutation(numpy.linspace(0.113, 0.931, count) + rng.uniform(0, 3e-3, count)))
    found = {n: numpy.fromiter(spare, float, math.prod(s)).reshape(s) for n, s in SHAPES.items()}
    found["n"] *= rng.permutation([1, -1] * 3).reshape(2, 3)
    found["p"] += numpy.diag([2, 3, 4])
    found["w"] = numpy.array([0.5, numpy.nan, numpy.inf, -numpy.inf])
    found = {name: values.astype(dtype) for name, values in found.items()}
    found["i"] = rng.permutation([0, 1, 1, 2, 3, 3]).reshape(2, 3).astype("int32")
    found["j"] = rng.randint(1, 5, (2, 3)).astype("int32")
    found["k"] = rng.permutation([True, False] * 3).reshape(2, 3)
    holes = [[0, numpy.nan, 0, 0], [numpy.nan, 0, 0, numpy.nan], [0, 0, 0, 0]]
    found["h"] = (found["t"][0] + holes).astype(dtype)
    return found


def put(array, key, value):
    array = array.copy()
    array[key] = value
    return array


class Call(NamedTuple):
    text: str
    in_numpy: str
    marks: tuple

    @property
    def names(self):
        """The variables that it reads."""
        read = {node.id for node in ast.walk(ast.parse(self.text)) if isinstance(node, ast.Name)}
        return sorted(read & {*SHAPES, *"hwijk"})

    def __call__(self, np, npx, inputs):
        """Its results, as a flat list."""
        text = self.in_numpy if np is numpy else self.text
        return flat(
            eval(text, {"np": np, "npx": npx, "inf": math.inf, "put": put, "S": numpy.s_, **inputs})
        )


def flat(nested):
    if isinstance(nested, (list, tuple)):
        return [leaf for each in nested for leaf in flat(each)]
    if type(nested).__name__ == "Complex" or (
        isinstance(nested, (numpy.ndarray, numpy.generic)) and numpy.iscomplexobj(nested)
    ):
        return [nested.real, nested.imag]
    return [nested]


def lines():
    for line in Path(__file__).with_name("calls.txt").read_text().splitlines():
        source, _, marks = line.partition("#")
        if source:
            text, _, in_numpy = (each.strip() for each in source.partition("=>"))
            yield Call(text, in_numpy or text, tuple(marks.split()))


def single_calls():
    """Each line taken apart at its commas."""
    for line in lines():
        ours, theirs = (ast.parse(text, mode="eval").body for text in (line.text, line.in_numpy))
        pairs = zip(ours.elts, theirs.elts) if isinstance(ours, ast.Tuple) else [(ours, theirs)]  # noqa: B905
        for text, in_numpy in pairs:
            yield Call(ast.unparse(text), ast.unparse(in_numpy), line.marks)
