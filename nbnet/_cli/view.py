"""`nbnet view`: a saved graph in the browser."""

import argparse
import tempfile
import webbrowser
from pathlib import Path
from typing import Any

from .. import symbol
from ..debug._saved import show_onnx, show_saved


def add_to(commands: Any) -> None:
    summary = "draw the graph of a *-symbol.json or .onnx file, and open it in the browser"
    parser = commands.add_parser("view", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("file", type=Path)
    parser.add_argument("shapes", nargs="*", metavar="shape", help="such as data=1,3,224,224")
    parser.add_argument("--output", type=Path, help="write this .html or .svg, and open nothing")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    file, shapes = arguments.file, " ".join(arguments.shapes)
    if file.suffix.lower() == ".onnx":
        view = show_onnx(file.read_bytes(), str(file), shapes)
    else:
        view = show_saved(symbol.load(file), shapes)
    output = arguments.output or Path(tempfile.mkdtemp(prefix="nbnet-"), "graph.html")
    view.save(output)
    print(f"{repr(view).strip('<>')}. Wrote {output}.", *view._notes)
    if arguments.output is None:
        webbrowser.open(output.as_uri())
