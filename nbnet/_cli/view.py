"""`nbnet view`: a saved graph in the browser."""

import argparse
import tempfile
import webbrowser
from pathlib import Path
from typing import Any

from .. import symbol
from ..debug._show import show_saved


def add_to(commands: Any) -> None:
    summary = "draw the graph of a *-symbol.json file, and open it in the browser"
    parser = commands.add_parser("view", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("file", type=Path)
    parser.add_argument("shapes", nargs="*", metavar="shape", help="such as data=1,3,224,224")
    parser.add_argument("--output", type=Path, help="write this .html or .svg, and open nothing")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    view = show_saved(symbol.load(arguments.file), " ".join(arguments.shapes))
    output = arguments.output or Path(tempfile.mkdtemp(prefix="nbnet-"), "graph.html")
    view.save(output)
    print(f"{repr(view).strip('<>')}. Wrote {output}.", *view._notes)
    if arguments.output is None:
        webbrowser.open(output.as_uri())
