"""Run tutorials and store their outputs: `python tutorials/refresh.py [notebook ...]`."""

import importlib.util
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIALS = sorted(Path(__file__).parent.glob("*.ipynb"))
_WIDGET = "application/vnd.jupyter.widget-view+json"
_COMPILING = re.compile(r"nbnet: compiling kernels.*\n")  # said only on a machine's first run


def needs(path: Path, kind: str) -> list[str]:
    """The `modules`, or the `models` of the Hugging Face Hub, that its metadata lists."""
    metadata = nbformat.read(path, as_version=4).metadata
    return metadata.get("nbnet", {}).get("needs", {}).get(kind, [])


def missing_modules(path: Path) -> list[str]:
    return [name for name in needs(path, "modules") if importlib.util.find_spec(name) is None]


def executed(path: Path) -> nbformat.NotebookNode:
    """Without widgets: they die with the kernel, yet viewers would prefer them to the pictures."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(
            notebook, timeout=600, store_widget_state=False, record_timing=False
        )
        client.coalesce_streams = True
        # Not by the tag `raises-exception`: with it, Run All runs the later cells but hides them.
        client.allow_error_names = ["ShapeError"]
        client.execute(cwd=folder)
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        outputs[:] = [each for each in outputs if not _COMPILING.fullmatch(each.get("text", ""))]
        for output in outputs:
            output.get("data", {}).pop(_WIDGET, None)
    return notebook


if __name__ == "__main__":
    for path in list(map(Path, sys.argv[1:])) or TUTORIALS:
        if missing := missing_modules(path):
            print(f"{path.name}: left as it is, for lack of {', '.join(missing)}")
            continue
        nbformat.write(executed(path), path)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")
