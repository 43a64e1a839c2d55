"""Replay and live runs, the inspector, the engine and the memory plan."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from nbnet_ext import _assets
from tests.browser.viewer import TRAINING, Viewer, check_colours
from tests.debug.models import randn, recorded

pytestmark = pytest.mark.browser

RECORDED = TRAINING + "    run = recorded(train_step); run"


@pytest.mark.parametrize("front_end", ["any_theme", "notebook_7"])
def test_replay_by_key_and_mouse_while_the_kernel_is_busy(front_end, request):
    notebook = request.getfixturevalue(front_end)
    viewer = Viewer(notebook.run(RECORDED), "Replay")
    place = viewer.row("block1.conv2").locator(".box").get_attribute("y")
    with notebook.busy():
        cells = notebook.page.locator(".jp-Cell").count()
        for keys, number, title in [
            (["ArrowRight"] * 2, 3, "block1.bn"),
            (["b", "ArrowLeft"], 2, "block1.conv1"),
            (["Shift+ArrowRight"], 6, "block1.tanh"),
            (["Home", "c"], 3, "block1.bn"),
            (["End"], 28, "stem"),
        ]:
            viewer.press(*keys)
            expect(viewer.position).to_have_text(f"Step {number} of 28")
            expect(viewer.title).to_have_text(title)
            expect(viewer.locator(".row.current")).to_have_attribute("data-title", title)
        expect(viewer.locator(".announcer")).to_have_text("Step 28: backward of stem")
        assert viewer.row("block1.conv2").locator(".box").get_attribute("y") == place
        assert notebook.page.locator(".jp-Cell").count() == cells

        viewer.row("block1.conv2").locator(".breakpoint").click()
        viewer.locator(".scrubber").click(position={"x": 800, "y": 20})
        viewer.click("Continue")
        expect(viewer.locator(".announcer")).to_contain_text("backward of block1.conv2")
        viewer.row("block1.bn").hover()
        expect(viewer.locator(".line.hover")).to_contain_text("block1.bn")
        viewer.row("block1.conv1").drag_to(viewer.row("block1.conv2"))
        follow = viewer.root.get_by_label("Follow the current step")
        expect(follow).to_have_attribute("aria-pressed", "false")
        viewer.press("?")
        expect(viewer.locator(".overlay")).to_contain_text("Next problem")
    notebook.run("run.goto(5); None")
    expect(viewer.title).to_have_text("block1.add")


def test_the_inspector_shows_true_values_and_why_they_were_added(notebook, theme):
    code = """
        x = nd.arange(24).reshape(2, 3, 4) / 10; x.attach_grad()
        with debug.record() as run:
            with autograd.record():
                y = nd.sin(x) + nd.exp(x)
            y.backward()
        run
    """
    x = np.arange(24).reshape(2, 3, 4) / 10
    viewer = Viewer(notebook.run(code), "Replay")
    viewer.find("req:add")
    expect(viewer.locator(".inspector .source").first).to_contain_text("y = nd.sin(x) + nd.exp(x)")
    expect(viewer.locator(".reason").first).to_contain_text("Why add? x feeds more than one")
    expect(viewer.locator(".graph .request.add")).to_be_visible()
    expect(viewer.locator(".histogram rect")).to_have_count(33)
    assert viewer.figure("mean") == pytest.approx((np.cos(x) + np.exp(x)).mean(), 0.01)

    maps = viewer.locator(".maps canvas")
    expect(maps).to_have_count(3)
    viewer.root.get_by_label("Index on axis 0").fill("1")
    notebook.page.keyboard.press("Tab")
    expect(viewer.locator(".slice")).to_contain_text("±9.97")
    for index, values in enumerate([np.exp(x), np.cos(x), np.exp(x) + np.cos(x)]):
        maps.nth(index).hover(position={"x": 3, "y": 3})
        expect(maps.nth(index)).to_have_attribute("title", re.compile(r"^\[0, 0\] = "))
        shown = maps.nth(index).get_attribute("title").removeprefix("[0, 0] = ")
        assert float(shown) == pytest.approx(values[1, 0, 0], 1e-4)
    check_colours(viewer.root, theme)
    viewer.locator(".reason .link").first.click()
    expect(viewer.locator(".reason").first).to_contain_text("Why write?")


def test_tab_wheel_and_escape_get_along_with_the_notebook(notebook):
    viewer = Viewer(notebook.run(RECORDED + "\n" * 20 + "    run"), "Replay")
    page, scroller = notebook.page, notebook.page.locator(".jp-WindowedPanel-outer")
    viewer.row("stem").hover()
    before = scroller.evaluate("(element) => element.scrollTop")
    page.mouse.wheel(0, 60)
    expect(scroller).not_to_have_js_property("scrollTop", before)
    width = viewer.locator(".graph svg").get_attribute("width")
    viewer.row("stem").hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 60)
    page.keyboard.up("Control")
    expect(viewer.locator(".graph svg")).not_to_have_attribute("width", width)

    viewer.press("Tab", "Tab", "Tab", "Enter", "Enter")
    expect(viewer.position).to_have_text("Step 3 of 28")
    viewer.root.get_by_label("All operations").press("Space")
    viewer.press("End")
    expect(viewer.locator(".timing")).to_contain_text("update")
    viewer.press("Escape")
    expect(page.locator(".jp-Cell").last).to_be_focused()


def test_a_dropped_snapshot_says_so(notebook):
    viewer = Viewer(notebook.run("recorded(nd.exp, nd.zeros(99), snapshot_bytes=0)"), "Replay")
    expect(viewer.locator(".heat")).to_contain_text("They were dropped")
    expect(viewer.locator(".notes")).to_contain_text("only statistics")
    assert viewer.figure("max") == 1


def test_the_engine_the_memory_plan_and_the_exports(notebook, page, tmp_path):
    viewer = Viewer(notebook.run("a = randn(2000, 2000); recorded(lambda: a.sort().asnumpy())"))
    expect(viewer.locator(".timeline .blocked")).to_contain_text(["a.sort().asnumpy()"])

    # A live run holds its operators back, so what waits for what does not depend on timing.
    code = """
        def work(a):
            b = nd.dot(a, a)
            c = b + 1
            b[:] = 0
            c.sum()
        run = debug.start(work, randn(700, 700)).resume(); run.goto(2)
    """
    viewer = Viewer(notebook.run(code), "Replay")
    expect(viewer.locator(".waits text")).to_have_text(
        "2 waited for 1 (reads its result: dot output)"
    )
    viewer.press("Home")
    expect(viewer.locator(".entry.waiting").first).to_contain_text("would overwrite what it reads")
    viewer.click("Critical path")
    expect(viewer.locator(".bar.critical title").first).to_contain_text("1 dot")
    expect(viewer.locator(".bar.critical", has_text="zeros")).to_have_count(0)

    viewer.click("Go to the peak")
    expect(viewer.locator(".memory")).to_contain_text("3.74 MiB peak")
    expect(viewer.locator(".inspector .access").first).to_contain_text("1.87 MiB")
    expect(viewer.locator(".span title").first).to_contain_text(
        "kept for the forward of add, step 2"
    )

    events = json.loads(viewer.export("The timeline, for Perfetto"))["traceEvents"]
    assert [each["args"]["step"] for each in events if each.get("cat") == "forward"] == [1, 2, 3, 4]
    (tmp_path / "run.html").write_text(viewer.export("The viewer, as one HTML file"))
    page.goto((tmp_path / "run.html").as_uri())
    saved = Viewer(page, "Saved")
    saved.press("End")
    expect(saved.locator(".timing")).to_have_text(re.compile(r"forward · [\d.]+ ms"))
    expect(saved.title).to_have_text("sum")


def test_front_ends_without_the_plug_in_get_the_same_viewer_as_a_widget(notebook):
    code = """
        run = recorded(nd.exp, nd.zeros((2, 2)))
        bundle = run._repr_mimebundle_()
        del bundle["application/vnd.nbnet.debugger+json"]
        display(bundle, raw=True)
    """
    viewer = Viewer(notebook.run(code), "Replay")
    expect(viewer.locator(".maps canvas")).to_have_count(1)
    expect(viewer.locator(".snippet code")).to_have_text("run.steps[0].writes[0].asnumpy()")


def test_a_long_runs_toolbar_and_memory_caption_fit(notebook):
    code = """
        def count(x):
            kept = x.softmax()
            for _ in range(1200):
                x = x + 1
            return x + kept
        dbg = debug.start(count, randn(900)).goto(1100)
        dbg
    """
    viewer = Viewer(notebook.run(code), "Live")
    assert viewer.locator(".toolbar").bounding_box()["height"] < 60
    viewer.press("Home")
    caption = viewer.locator(".memory .caption")
    expect(caption).to_have_text("softmax output")
    words, pane = caption.bounding_box(), viewer.locator(".memory").bounding_box()
    assert pane["x"] < words["x"] < pane["x"] + pane["width"] - words["width"]
    plate = viewer.locator(".memory .plate").bounding_box()  # the bar leaves no room beside it
    assert plate["x"] < words["x"] < plate["x"] + plate["width"] - words["width"]
    notebook.run("dbg.stop();")


# How many of some random buffers the skyline stacks otherwise than a plain array of heights does.
MISPLACED = """() => {
    const skyline = new Skyline(500), heights = new Array(500).fill(0);
    let seed = 1, wrong = 0;
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    for (let count = 0; count < 400; count++) {
        const first = below(500), last = first + below(Math.min(500 - first, count % 8 ? 20 : 500));
        const base = Math.max(...heights.slice(first, last + 1)), bytes = 1 + below(99);
        heights.fill(base + bytes, first, last + 1);
        wrong += skyline.stack(first, last, bytes) !== base;
    }
    return wrong;
}"""


def test_the_memory_plan_lays_each_buffer_on_those_under_it(page):
    page.add_script_tag(content=_assets.script("memory.js"))
    assert page.evaluate(MISPLACED) == 0


def test_the_current_row_is_in_view_when_a_notebook_puts_the_cell_back(page, tmp_path):
    def long_chain(x):
        for _ in range(25):
            x = x.sin().cos()
        return x.exp()

    run = recorded(long_chain, randn(2))
    run.goto(len(run.steps)).save(tmp_path / "run.html")
    page.goto((tmp_path / "run.html").as_uri())
    viewer = Viewer(page)
    expect(viewer.row("exp")).to_be_in_viewport()
    viewer.root.evaluate("""async (root) => {
        const { host } = root.getRootNode(), parent = host.parentNode;
        host.remove();
        for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
        parent.append(host);
    }""")
    expect(viewer.row("exp")).to_be_in_viewport()
