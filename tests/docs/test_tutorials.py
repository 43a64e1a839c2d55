"""Every tutorial runs, and reads well as it is stored."""

import pytest

from tests.docs.pages import check_links

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("nbclient")

from tutorials.refresh import TUTORIALS, executed, missing_modules, needs  # noqa: E402

each_tutorial = pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)


def check_outputs(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        raised = any(output.output_type == "error" for output in cell.outputs)
        assert raised == ("fails-on-purpose" in cell.metadata.get("tags", ())), cell.source
        assert all(output.get("name") != "stderr" for output in cell.outputs), cell.outputs
    pages = [output.get("data", {}).get("text/html", "") for c in cells for output in c.outputs]
    assert any("<img" in page for page in pages)
    assert len(nbformat.writes(notebook).encode()) < 500_000


@each_tutorial
def test_it_is_stored_small_and_with_its_pictures(path):
    check_outputs(nbformat.read(path, as_version=4))


@each_tutorial
def test_its_links_lead_somewhere(path):
    cells = nbformat.read(path, as_version=4).cells
    check_links(path, "\n".join(cell.source for cell in cells if cell.cell_type == "markdown"))


@pytest.mark.slow
@each_tutorial
def test_it_runs(path):
    if missing := missing_modules(path):
        pytest.skip(f"It needs {', '.join(missing)}.")
    for model in needs(path, "models"):
        if not pytest.importorskip("huggingface_hub").try_to_load_from_cache(model, "config.json"):
            pytest.skip(f"{model} has not been downloaded.")
    check_outputs(executed(path))
