"""JupyterLab's plug-in: saved notebooks, saved symbols and the server's endpoint."""

import json
import urllib.error
import urllib.parse
import urllib.request

import pytest
from playwright.sync_api import expect

from nbnet import sym
from tests.browser.viewer import Viewer, check_colours

pytestmark = pytest.mark.browser

DENSE = sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc")


def test_a_saved_notebook_replays_untrusted_and_without_a_kernel(notebook, theme):
    code = "dbg = debug.start(forward_backward, ready(Net()), randn(2, 3, 8, 8)).goto(22); dbg"
    Viewer(notebook.run(code), "Live")
    notebook.run("dbg.stop(); None")
    notebook.run("ready(Net(2))(randn(2, 3, 8, 8))", fails=True)
    code = "recorded(ready(chain(*[nn.Dense(3, 'tanh') for _ in range(900)])), randn(2, 3))"
    whole = Viewer(notebook.run(code), "Replay")
    expect(whole.locator(".notes")).to_have_text("")
    saved = notebook.page.evaluate("jupyterapp.shell.currentWidget.content.model.toJSON()")
    name = f"saved-{theme}.ipynb"
    (notebook.server.root / name).write_text(json.dumps(saved))

    with notebook.document(name, kernelPreference={"shouldStart": False}) as document:
        summary = Viewer(document.locator(".jp-Cell").last, "Saved")
        expect(summary.locator(".notes")).to_contain_text("a summary of each block")
        viewer = Viewer(document.locator(".jp-Cell").nth(1), "Saved")
        expect(viewer.title).to_have_text("block2.conv1")
        expect(viewer.locator(".heat")).to_have_text(
            "Values were not saved, only their statistics."
        )
        assert viewer.figure("norm") > 0
        viewer.press("ArrowLeft")
        expect(viewer.title).to_have_text("block2.bn")
        viewer.press("ArrowRight", "ArrowRight", "c")
        expect(viewer.position).to_have_text("Step 22 of 28")
        check_colours(viewer.root, theme)
        card = document.locator(".nbnet-card")
        expect(card.locator("img")).to_be_visible()
        assert card.inner_text().startswith("SHAPE ERROR")
        check_colours(card, theme)
    # ipywidgets' own plug-in logs this for any notebook that has no kernel.
    problems = notebook.page.problems
    problems[:] = [each for each in problems if "@jupyter-widgets/jupyterlab-manager" not in each]


def test_a_double_click_opens_a_saved_symbol(notebook):
    DENSE.save(str(notebook.server.root / "model-symbol.json"))
    notebook.command("filebrowser:go-to-path", path="model-symbol.json")
    notebook.page.locator(".jp-DirListing-item", has_text="model-symbol.json").dblclick()
    viewer = Viewer(notebook.in_front("model-symbol.json"))
    try:
        expect(viewer.locator(".notes")).to_contain_text("data")
        for shapes, pane, text in ("data=2,3", ".graph", "2×5"), ("data=x", ".notes", "Write a"):
            viewer.root.get_by_label("Input shapes").fill(shapes)
            notebook.page.keyboard.press("Enter")
            expect(viewer.locator(pane)).to_contain_text(text)
    finally:
        notebook.close_document("model-symbol.json")


def test_the_endpoint_needs_the_login_and_keeps_inside_the_root(server):
    def status(path, token=server.token):
        address = f"{server.url}nbnet/symbol?{urllib.parse.urlencode({'path': path})}"
        request = urllib.request.Request(address, headers={"Authorization": f"token {token}"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                return "gzip" in json.load(reply) and reply.status
        except urllib.error.HTTPError as error:
            return error.code

    for path in "root/in-symbol.json", "root/.hidden-symbol.json", "out-symbol.json":
        DENSE.save(str(server.home / path))
    assert status("in-symbol.json") == 200
    assert status("in-symbol.json", token="") == status("in-symbol.json", token="wrong") == 403
    for path in "../out-symbol.json", str(server.home / "out-symbol.json"), ".hidden-symbol.json":
        assert status(path) == 404


def test_a_live_run_is_a_saved_one_after_a_restart(lab):
    lab.new_notebook()
    output = lab.run("from nbnet import debug, nd\ndebug.start(lambda: nd.ones(2).exp().sum())")
    viewer = Viewer(output, "Live")
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(viewer.locator(".mode")).to_have_text("Saved")
    lab.wait_until_idle()
