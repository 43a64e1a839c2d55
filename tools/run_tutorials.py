"""Run the tutorials and store their outputs: `python tools/run_tutorials.py [notebook ...]`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


def run(path: Path) -> None:
    notebook = nbformat.read(path, 4)
    options = {"store_widget_state": False, "record_timing": False}
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}, **options).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # What goes to stderr, such as the note on compiling, is about one machine.
            cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET_MIME, None)  # it ended with the kernel
    nbformat.write(notebook, path)


if __name__ == "__main__":
    tutorials = sorted((Path(__file__).parents[1] / "tutorials").glob("*.ipynb"))
    for each in map(Path, sys.argv[1:] or tutorials):
        run(each)
