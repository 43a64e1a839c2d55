"""The `nbnet` command."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from .._core import MXNetError
from . import demo, run, view


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="nbnet", description="A notebook-first deep learning framework."
    )
    parser.add_argument("--version", action="version", version=f"nbnet {__version__}")
    commands = parser.add_subparsers(title="commands")
    demo.add_to(commands)
    run.add_to(commands)
    view.add_to(commands)
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help()
        return 2
    try:
        arguments.run(arguments)
    except (MXNetError, OSError) as error:
        print(f"nbnet: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("nbnet: interrupted", file=sys.stderr)
        return 130
    return 0
