"""Record what MXNet gives for the edge cases that `tests/edges/mxnet.json.xz` does not have yet.

    /path/to/python-with-mxnet tools/record_edges.py

A case that raises an error is stored as "error", and one that ends or stalls MXNet as "crash".
"""

import json
import lzma
import os
import signal
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "edges"))

from cases import RESULTS, lines

from tools import Tools

PATIENCE = 10  # seconds for a case


def answer_cases() -> None:
    import mxnet

    tools = Tools(mxnet)
    for case in json.load(sys.stdin):
        signal.alarm(PATIENCE)
        try:
            result = {"value": tools._run(case)}
        except Exception:
            result = "error"
        try:
            mxnet.nd.waitall()
        except mxnet.MXNetError:
            result = "error"
        print("result", json.dumps(result), flush=True)


def main() -> None:
    cases = list(dict.fromkeys(case for _, group in lines() for case in group))
    known = json.loads(lzma.decompress(RESULTS.read_bytes())) if RESULTS.exists() else {}
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MXNET_SUBGRAPH_BACKEND": "NONE"}
    while pending := [case for case in cases if case not in known]:
        command = [sys.executable, __file__, "--answer"]
        child = subprocess.run(
            command, input=json.dumps(pending), capture_output=True, text=True, env=environment
        )
        found = [json.loads(x[7:]) for x in child.stdout.splitlines() if x.startswith("result ")]
        if not found and child.returncode == 1:
            sys.exit(child.stderr)
        for case, result in zip(pending, [*found, "crash"]):  # noqa: B905
            known[case] = result
    RESULTS.write_bytes(lzma.compress(json.dumps({case: known[case] for case in cases}).encode()))


if __name__ == "__main__":
    answer_cases() if "--answer" in sys.argv else main()
