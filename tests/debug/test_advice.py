"""Mistakes that people make. The first fix is applied to the source, which must then do as meant.

Each entry of `mistakes.toml` is a script, or the parts of a model. A model is run imperatively and
hybridized, with `nd` and with `np` arrays, unless it uses what only one of them has.
"""

import contextlib
import linecache
import pickle
import re
import textwrap
import tomllib
from pathlib import Path

import pytest

import nbnet as mx
from nbnet.debug._advice import fixes
from nbnet.debug._diagnosis import diagnose

MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text(encoding="utf-8"))
IMPORTS = """\
from nbnet import autograd, gluon, nd, np, npx
from nbnet.gluon import nn, rnn
"""
MODEL = """\
class Net(nn.HybridBlock):
    def __init__(self):
        super().__init__()
{layers}

    def hybrid_forward(self, F, {names}):
{forward}

net = Net()
net.initialize()
net.hybridize({hybridize})
out = net({inputs})
"""


def ways(mistake):
    if "script" in mistake:
        return ["np" if "np." in mistake["script"] else "nd"]
    forward = mistake["forward"]
    arrays = ["np"] if "F.np" in forward else ["nd"] if "F." in forward else ["nd", "np"]
    both = [f"{each}-{way}" for each in arrays for way in ("imperative", "hybridized")]
    return [each for each in both if mistake.get("only", "") in each]


def source_of(mistake, way):
    if "script" in mistake:
        return IMPORTS + mistake["script"]
    inputs = (f"{way[:2]}.zeros({tuple(shape)})" for shape in mistake["inputs"].values())
    return IMPORTS + MODEL.format(
        layers=textwrap.indent(mistake.get("layers", ""), " " * 8),
        names=", ".join(mistake["inputs"]),
        forward=textwrap.indent(mistake["forward"], " " * 8),
        hybridize=way.endswith("hybridized"),
        inputs=", ".join(inputs),
    )


def run(source, path, way):
    path.write_text(source, encoding="utf-8")
    linecache.checkcache(str(path))
    variables = {}
    with contextlib.ExitStack() as stack:
        if way.startswith("np"):
            stack.enter_context(mx.np_shape())
            stack.enter_context(mx.np_array())
        exec(compile(source, str(path), "exec"), variables)
    return variables["out"]


def patched(source, patches):
    lines = source.splitlines(keepends=True)

    def offset(line, column):
        return sum(map(len, lines[: line - 1])) + column

    for patch in sorted(patches, reverse=True):
        source = source[: offset(*patch.start)] + patch.text + source[offset(*patch.end) :]
    return source


@pytest.mark.parametrize(
    ("name", "way"), [(name, way) for name, each in MISTAKES.items() for way in ways(each)]
)
def test_the_first_fix_gives_what_was_meant(name, way, tmp_path):
    mistake = MISTAKES[name]
    source = source_of(mistake, way)
    with pytest.raises((mx.ShapeError, mx.DTypeError)) as caught:
        run(source, tmp_path / "wrong.py", way)
    text, found = str(caught.value), fixes(caught.value)
    assert not re.search(r"\b(lhs|rhs|index|arg\d|\d+ parameters)\b", text)
    assert diagnose(caught.value)["fixes"] == [fix.text for fix in found]
    if "advice" not in mistake:
        assert [fix.text for fix in found] == []
        return
    assert found, text
    assert all(fix.text in text for fix in found)
    assert re.search(mistake["advice"], found[0].text), text
    assert found[0].patches, text
    mended = patched(source, found[0].patches)
    assert list(run(mended, tmp_path / "mended.py", way).shape) == mistake["shape"], mended


def test_advice_survives_pickling(tmp_path):
    with pytest.raises(mx.ShapeError) as caught:
        run(source_of(MISTAKES["pixel_loss"], "nd-imperative"), tmp_path / "wrong.py", "nd")
    assert "`axis=1`" in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
