"""JupyterLab's plug-in: saved notebooks, saved symbols and the server's endpoint."""

import json
import math
import re
import shutil
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nbnet import nd, onnx, sym
from tests.browser.viewer import Viewer, check_colours

pytestmark = pytest.mark.browser

DENSE = sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc")


def test_a_saved_notebook_replays_untrusted_and_without_a_kernel(notebook, theme):
    code = "dbg = debug.start(forward_backward, ready(Net()), randn(2, 3, 8, 8)).goto(22); dbg"
    Viewer(notebook.run(code), "Live")
    notebook.run("ready(Net(2))(randn(2, 3, 8, 8))", fails=True)
    code = "recorded(ready(chain(*[nn.Dense(3, 'tanh') for _ in range(900)])), randn(2, 3))"
    whole = Viewer(notebook.run(code), "Replay")
    expect(whole.locator(".notes")).to_have_text("")
    saved = notebook.page.evaluate("jupyterapp.shell.currentWidget.content.model.toJSON()")
    name = f"saved-{theme}.ipynb"
    (notebook.server.root / name).write_text(json.dumps(saved))

    notebook.run("dbg.stop(); None")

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
        expect(card).to_have_text(re.compile(r"^SHAPE ERROR"), use_inner_text=True)
        check_colours(card, theme)


def test_a_double_click_opens_a_saved_symbol(notebook):
    DENSE.save(str(notebook.server.root / "model-symbol.json"))
    notebook.command("filebrowser:go-to-path", path="model-symbol.json")
    notebook.page.locator(".jp-DirListing-item", has_text="model-symbol.json").dblclick()
    viewer = Viewer(notebook.in_front("model-symbol.json"))
    try:
        expect(viewer.locator(".notes")).to_contain_text("data")
        for shapes, pane, text in ("data=x", ".notes", "Write a"), ("data=(2, 3)", ".graph", "2×5"):
            viewer.root.get_by_label("Input shapes").fill(shapes)
            notebook.page.keyboard.press("Enter")
            expect(viewer.locator(pane)).to_contain_text(text)
        again = sym.FullyConnected(DENSE, num_hidden=7, name="again")
        again.save(str(notebook.server.root / "model-symbol.json"))
        expect(viewer.locator(".graph")).to_contain_text("2×7")
    finally:
        notebook.close_document("model-symbol.json")


def test_a_double_click_opens_an_onnx_model(notebook):
    pytest.importorskip("onnx")
    weights = {"fc_weight": nd.ones((5, 3)), "fc_bias": nd.ones(5)}
    path, free = notebook.server.root / "model.onnx", [(None, 3)]
    onnx.export_model(DENSE, weights, onnx_file_path=path, dynamic=True, dynamic_input_shapes=free)
    notebook.command("filebrowser:go-to-path", path="model.onnx")
    notebook.page.locator(".jp-DirListing-item", has_text="model.onnx").dblclick()
    viewer = Viewer(notebook.in_front("model.onnx"))
    try:
        expect(viewer.locator(".graph")).to_contain_text("?×5")
        viewer.root.get_by_label("Input shapes").fill("data=2,3")
        notebook.page.keyboard.press("Enter")
        expect(viewer.locator(".graph")).to_contain_text("2×5")
    finally:
        notebook.close_document("model.onnx")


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
    assert status("in-symbol.json") == status("RTC:in-symbol.json") == 200
    assert status("in-symbol.json", token="") == status("in-symbol.json", token="wrong") == 403
    for path in "../out-symbol.json", str(server.home / "out-symbol.json"), ".hidden-symbol.json":
        assert status(path) == 404


def test_a_notebook_that_the_first_release_saved_replays(any_theme):
    name = "saved-by-0.1.0.ipynb"
    shutil.copy(Path(__file__).with_name("data") / name, any_theme.server.root)
    with any_theme.document(name, kernelPreference={"shouldStart": False}) as document:
        graph, live, run = (Viewer(document.locator(".jp-Cell").nth(at)) for at in (1, 2, 3))
        graph.click("After memory")
        graph.find("head")
        expect(graph.title).to_have_text("head")
        expect(live.position).to_have_text("Step 4 of 14")
        expect(live.locator(".dot.set")).to_have_count(1)
        assert live.figure("mean") == pytest.approx(4 * math.tanh(3), 0.01)
        run.press("c")
        expect(run.locator(".finding")).to_contain_text("log writes 4 NaN")
        run.find("head.weight")
        expect(run.title).to_have_text("head.weight")


def test_browsers_ask_again_for_every_file_of_the_plug_in(any_theme):
    Viewer(any_theme.run("recorded(nd.ones, 2)"))
    page, server = any_theme.page, any_theme.server
    files = (server.home / "share/jupyter/labextensions/nbnet").glob("*/*")
    loaded = page.evaluate("document.querySelector('script[src*=nbnet]').src").rpartition("/")[0]
    for file in files:
        reply = page.request.get(f"{loaded}/{file.name}")
        assert (reply.status, reply.headers["cache-control"]) == (200, "no-cache")
    assert file.suffix in (".js", ".css")
