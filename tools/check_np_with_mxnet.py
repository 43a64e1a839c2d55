"""Compare `mx.np` with a real MXNet's, call by call, and pass each call's graph both ways.

    python tools/check_np_with_mxnet.py /path/to/python/with/mxnet [--record]

The calls are those of tests/numpy/calls.txt. `--record` keeps MXNet's results and graphs for the
tests. This file runs under both interpreters.
"""

import importlib
import json
import lzma
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy

TESTS = Path(__file__).resolve().parents[1] / "tests" / "numpy"
sys.path.insert(0, str(TESTS))

from calls import single_calls, variables  # noqa: E402


def described(arrays):
    values = [x.asnumpy() if hasattr(x, "asnumpy") else numpy.asarray(x) for x in arrays]
    return [[x.dtype.name, list(x.shape), x.ravel().tolist()] for x in values]


def run(mx, call):
    inputs = {name: mx.np.array(variables(0)[name]) for name in call.names}
    return described(call(mx.np, mx.npx, inputs))


def graph(mx, call):
    inputs = {name: mx.sym.var(name).as_np_ndarray() for name in call.names}
    outputs = call(mx.sym.np, mx.sym.npx, inputs)
    return mx.sym.Group([each.as_nd_ndarray() for each in outputs]).tojson()


def run_graph(mx, call, text):
    symbol, values = mx.sym.load_json(text), variables(0)
    inputs = [mx.np.array(values[name]).as_nd_ndarray() for name in symbol.list_inputs()]
    if not inputs:
        return described(symbol.bind(mx.cpu(), []).forward())
    outputs = mx.nd.CachedOp(symbol)(*inputs)
    return described(outputs if isinstance(outputs, list) else [outputs])


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {str(error).strip().splitlines()[-1:]}"}


def agree(ours, theirs):
    if not (isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs)):
        return False
    return all(
        a[:2] == b[:2] and numpy.allclose(a[2], b[2], rtol=1e-4, atol=1e-5, equal_nan=True)
        for a, b in zip(ours, theirs)  # noqa: B905
    )


def as_mxnet(folder, start):
    """Each answer is a line, so that those before a crash are kept."""
    mx = importlib.import_module("mxnet")
    mx.npx.set_np()
    graphs = json.loads((folder / "graphs.json").read_text())
    with (folder / "answers").open("a") as file:
        for index, (call, step) in enumerate(steps()):
            if index >= start:
                text = graphs[call.text] if step == "ours" else None
                answer = {
                    "result": lambda: run(mx, call),  # noqa: B023
                    "graph": lambda: graph(mx, call),  # noqa: B023
                    "theirs": lambda: run_graph(mx, call, graph(mx, call)),  # noqa: B023
                    "ours": lambda: run_graph(mx, call, text),  # noqa: B023
                }[step]
                signal.alarm(2)  # ends the process, since MXNet never returns from some calls
                print(json.dumps(attempt(answer)), file=file, flush=True)
    signal.alarm(0)


def steps():
    return [(c, step) for c in single_calls() for step in ("result", "graph", "theirs", "ours")]


def ask_mxnet(python, graphs):
    with tempfile.TemporaryDirectory() as name:
        folder, done = Path(name), []
        (folder / "graphs.json").write_text(json.dumps(graphs))
        while len(done) < len(steps()):
            command = [python, Path(__file__).resolve(), "--as-mxnet", folder, str(len(done))]
            result = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=600
            )
            if not (folder / "answers").exists():
                sys.exit(result.stderr)
            with (folder / "answers").open("a") as file:
                file.write('{"error": "MXNet crashed"}\n' * (result.returncode != 0))
            done = list(map(json.loads, (folder / "answers").read_text().splitlines()))
    answers = {}
    for (call, step), answer in zip(steps(), done, strict=False):
        answers.setdefault(call.text, {})[step] = answer
    return answers


def main(python, *options):
    import nbnet as mx

    mx.npx.set_np()
    answers = ask_mxnet(python, {call.text: attempt(graph, mx, call) for call in single_calls()})
    counts, recorded = Counter(), {}
    for call in single_calls():
        theirs, ours = answers[call.text], run(mx, call)
        checks = {"results": theirs["result"]} if isinstance(theirs["result"], list) else {}
        if checks and agree(theirs["theirs"], ours):  # so MXNet can do it as a graph
            checks["imports"] = attempt(run_graph, mx, call, theirs["graph"])
            checks["exports"] = theirs["ours"]
        counts["calls"] += 1
        for kind, found in checks.items():
            counts[kind] += 1
            counts[f"{kind} that agree"] += agree(found, ours)
            if not agree(found, ours):
                print(f"{kind}: {call.text}\n    {found!s:.200}\n    nbnet: {ours!s:.130}")
        if checks:
            text = json.dumps(json.loads(theirs["graph"])) if "imports" in checks else None
            recorded[call.text] = {"result": theirs["result"], "graph": text}
    print(dict(counts))
    if "--record" in options:
        document = json.dumps({"version": 1, "calls": recorded}).encode()
        (TESTS / "mxnet.json.xz").write_bytes(lzma.compress(document))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--as-mxnet"]:
        as_mxnet(Path(sys.argv[2]), int(sys.argv[3]))
    elif len(sys.argv) > 1:
        main(*sys.argv[1:])
    else:
        sys.exit(__doc__)
