"""What the debugger shows of large arrays, long names and small windows, and what it finds."""

import re

import pytest
from playwright.sync_api import expect

from nbnet import nd
from tests.browser.viewer import TRAINING, Viewer
from tests.debug.models import recorded

pytestmark = pytest.mark.browser


def test_a_heat_map_shows_an_add_into_late_rows_and_zooms_to_its_numbers(any_theme):
    code = """
        table = ready(nn.Embedding(100, 8)); table.weight.grad_req = "add"
        with debug.record() as run:
            with autograd.record():
                y = table(nd.arange(70, 100)) * nd.arange(70, 100).reshape(-1, 1)
            y.backward()
        run
    """
    viewer = Viewer(any_theme.run(code), "Replay")
    viewer.press("End")
    share = viewer.locator(".maps canvas").nth(1)
    low = {"x": 2, "y": share.bounding_box()["height"] - 1}
    share.hover(position=low)
    expect(share).to_have_attribute("title", "[98:100, 0] = 99")
    viewer.press("1")  # which draws every pane again
    expect(share).to_have_attribute("title", "[98:100, 0] = 99")
    share.click(position=low)
    rows = viewer.root.get_by_label("Range on axis 0")
    expect(rows).to_have_value("75:100")
    rows.fill("69:71")
    rows.press("Enter")
    numbers = viewer.root.get_by_role("table", name="this step").locator("td")
    expect(numbers).to_have_text(["0"] * 5 + ["70"] * 5)
    viewer.click("Show all")
    expect(rows).to_have_value(":")


def test_the_snippet_follows_its_run_when_the_name_is_given_to_another(any_theme):
    viewer = Viewer(any_theme.run("run = recorded(nd.full, 2, 5); run"), "Replay")
    snippet = viewer.locator(".snippet code")
    expect(snippet).to_have_text("run.steps[0].writes[0].asnumpy()")
    any_theme.run("run = recorded(nd.full, 2, 6)")
    expect(snippet).to_contain_text("Out[")
    expect(any_theme.run(f"print({snippet.inner_text()})")).to_have_text("[5. 5.]")


def test_search_finds_layers_parameters_and_their_shapes(any_theme):
    code = """
        net = nn.HybridSequential()
        net.features, net.head = chain(nn.Conv2D(6, 5), nn.Conv2D(7, 3)), nn.Dense(2)
        run = recorded(forward_backward, ready(net), randn(2, 3, 9, 9)); run
    """
    viewer = Viewer(any_theme.run(code), "Replay")
    for query, count, title in [
        ("Conv2D", 2, "features[1]"),
        ("weight", 3, "features[0].weight"),
        ("features[1].weight", 1, "features[1].weight"),
        ("net.features[0].bias", 1, "features[0].bias"),
        ("features.1.bias", 1, "features[1].bias"),
        ("(7, 6, 3, 3)", 1, "features[1].weight"),
        ("6x3x5x5", 1, "features[0].weight"),
    ]:
        viewer.press("Home")
        viewer.find(query)
        expect(viewer.locator(".search kbd")).to_have_text(str(count))
        expect(viewer.title).to_contain_text(title)


def test_continue_passes_a_mask_and_stops_at_the_nan(any_theme):
    code = """
        mask = nd.array([0, -np.inf])
        recorded(lambda: ((randn(2) * 2 + mask).softmax() - 1).sqrt().sum())
    """
    viewer = Viewer(any_theme.run(code), "Replay")
    viewer.press("c")
    expect(viewer.title).to_have_text("sqrt")


def test_it_fits_a_small_window(any_theme):
    page, size = any_theme.page, any_theme.page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 680})
    page.evaluate("jupyterapp.shell.expandLeft()")
    try:
        code = "    dbg = debug.start(lambda: (train_step(), x.log(), x.asnumpy())).goto(45); dbg"
        viewer = Viewer(any_theme.run(TRAINING + code), "Live")
        expect(viewer.locator(".problems")).to_be_visible()
        room = page.locator(".jp-Notebook:visible").bounding_box()["height"]
        assert viewer.root.bounding_box()["height"] <= room
        assert viewer.locator(".toolbar").bounding_box()["height"] < 60
        assert viewer.locator(".canvas").bounding_box()["height"] > 250
    finally:
        any_theme.run("dbg.stop();")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        page.set_viewport_size(size)


def test_long_names_stay_distinguishable(any_theme):
    code = """
        net = nn.HybridSequential()
        for layer in 10, 11:
            for kind in "query", "value":
                name = f"transformer_encoder_{layer}_self_attention_{kind}_projection"
                setattr(net, name, nn.Dense(2))
        run = recorded(ready(net), randn(2, 2)); run
    """
    viewer = Viewer(any_theme.run(code), "Replay")
    for names in viewer.locator(".row:not(.variable) .name"), viewer.locator(".list .long"):
        expect(names).to_have_count(4)
        assert len(set(names.all_text_contents())) == 4
    assert names.evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)")


def test_a_fused_operator_lists_those_that_it_joins(any_theme):
    viewer = Viewer(any_theme.run("debug.show(Net(), randn(16, 3, 32, 32), passes=True)"))
    viewer.click("After fuse")
    expect(viewer.locator(".part")).to_have_text(
        [
            re.compile(r"block1.conv1: Convolution"),
            re.compile(r"block1.bn: BatchNorm models.py line \d+"),
        ]
    )


def test_a_saved_page_says_what_to_do_where_scripts_are_off(chromium, tmp_path):
    recorded(nd.ones, 2).save(tmp_path / "run.html")
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((tmp_path / "run.html").as_uri())
        expect(page.locator("noscript p")).to_contain_text("Trust HTML")
        expect(page.locator("img")).to_be_visible()
