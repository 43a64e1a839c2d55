"""The graph: shapes, folding, search, zoom, lenses, marks and passes."""

import re

import pytest
from playwright.sync_api import expect

from nbnet import debug
from tests.browser.viewer import Viewer, check_colours
from tests.debug.models import HOSTILE, Net

pytestmark = pytest.mark.browser


def test_shapes_folding_search_and_zoom(notebook, theme):
    viewer = Viewer(notebook.run("debug.show(Net(), data=(2, 3, 8, 8))"))
    expect(viewer.locator(".dock, .steps")).to_have_count(0)
    expect(viewer.locator("text.shape.changed")).to_have_text(["2×3×8×8", "2×4×8×8", "2×3"])
    expect(viewer.locator(".chip.state").first).to_contain_text("mean, var")
    check_colours(viewer.root, theme)

    viewer.row("block1.conv2").dblclick()
    expect(viewer.row("block1")).to_contain_text("5 operators")
    viewer.find("block1.bn")
    expect(viewer.row("block1.bn")).to_have_class(re.compile("selected"))
    expect(viewer.locator(".inspector .source")).to_contain_text("self.bn(")
    viewer.press("ArrowDown")
    expect(viewer.title).to_have_text("block1.conv2")
    viewer.press("Enter")
    expect(viewer.row("block1.conv2")).to_have_count(0)
    for query, count in ("convolution", "5"), ("(2, 3, 8)", "1"):
        viewer.find(query)
        expect(viewer.locator(".search kbd")).to_have_text(count)

    picture = viewer.locator(".graph svg")
    width = float(picture.get_attribute("width"))
    viewer.press("-")
    assert float(picture.get_attribute("width")) == pytest.approx(width / 1.25)
    viewer.click("Zoom in")
    assert float(picture.get_attribute("width")) == pytest.approx(width)


def test_the_static_picture_has_the_viewers_layout(page, tmp_path):
    view, found = debug.show(Net(), data=(2, 3, 8, 8)), []
    for name, root in (("net.html", ".graph svg"), ("net.svg", "svg")):
        view.save(tmp_path / name)
        page.goto((tmp_path / name).as_uri())
        expect(page.locator(f"{root} .row").first).to_be_visible()
        parts = page.locator(root).locator(".row .box, .frame > rect, .value .line")
        script = "all => all.map(x => x.getBBox()).map(b => [b.y, b.height, Math.min(b.x, 0)])"
        found.append(sorted(parts.evaluate_all(script)))
    assert len(found[0]) > 20 and found[0] == found[1]


def test_each_lens_measures_the_rows(notebook):
    code = """
        x = nd.ones((4, 250)); x.attach_grad()
        run = recorded(forward_backward, lambda x: x * 0.5, x)
        run.goto(len(run.steps))
    """
    viewer = Viewer(notebook.run(code))
    # The gradient of x is 0.5 in each of 1,000 elements, and that of x * 0.5 is 1.
    for key, heading, values in [
        ("1", "Elements", ["1k", "1"]),
        ("2", "Gradient norm", ["16", "32", "1"]),
        ("3", "Output size", ["3.91 KiB", "4 B"]),
        ("4", "Duration", [re.compile(r"[\d.]+ ms")]),
    ]:
        viewer.press(key)
        expect(viewer.locator(".gutter-heading b")).to_have_text(heading)
        expect(viewer.locator(".lens text")).to_contain_text(values)


def test_python_recomputed_and_subgraph_rows_are_marked(notebook):
    code = """
        cube = custom("cube", lambda x: x**3, lambda g, x, _: 3 * g * x * x)
        layers = [nn.Dense(6, "tanh") for _ in range(9)]
        net = chain(nn.HybridLambda(lambda F, x: cube(x)), *layers)
        recorded(forward_backward, ready(net, True, mirror=True, backend="default"), randn(4, 6))
    """
    viewer = Viewer(notebook.run(code))
    marks = viewer.locator(".graph .mark")
    expect(marks.first).to_have_text("Python")
    expect(marks).to_contain_text(["default_subgraph0", "recomputed"])
    viewer.press("End")
    viewer.locator(".list .line", has_text="↺").first.click()
    expect(viewer.locator(".timing")).to_contain_text("recomputed")


def test_it_steps_through_the_passes_and_an_optimized_run_lists_its_kernels(notebook):
    viewer = Viewer(notebook.run("debug.show(Net(), data=(16, 3, 32, 32), passes=True)"))
    expect(viewer.locator(".passes button")).to_have_text(["infer", "layout", "fuse", "memory"])
    expect(viewer.locator(".row.changed")).to_have_count(0)
    viewer.click("Step")
    expect(viewer.locator(".notes")).to_contain_text("channels-last")
    expect(viewer.locator(".graph")).to_contain_text("16×32×32×4")
    viewer.press("ArrowRight")
    expect(viewer.locator(".row.changed .name").first).to_contain_text("conv+batchnorm")

    code = "recorded(ready(Net(), True), randn(16, 3, 32, 32), optimized=True)"
    viewer = Viewer(notebook.run(code))
    viewer.press("End")
    expect(viewer.locator(".graph .mark")).to_have_text(["fused", "channels-last"])
    expect(viewer.locator(".kernel")).to_contain_text(["block1: fused conv+add+tanh"])


def test_a_large_graph_opens_folded_and_has_a_minimap_when_long(notebook):
    code = """
        from nbnet.gluon.model_zoo import vision
        debug.show(vision.resnet152_v1(), data=(1, 3, 224, 224))
    """
    viewer = Viewer(notebook.run(code))
    assert viewer.locator(".row").count() <= 60
    viewer.find("[30].body[3]")
    expect(viewer.row("features[6][30].body[3]")).to_be_in_viewport()
    minimap = viewer.locator(".minimap")
    minimap.click(position={"x": 8, "y": 2})
    expect(viewer.row("data")).to_be_in_viewport()
    viewer.press("f")
    expect(viewer.row("data").locator(".name")).to_be_hidden()
    expect(viewer.row("output")).to_be_in_viewport()


def test_panes_give_way_in_a_narrow_window(notebook):
    viewer = Viewer(notebook.run("recorded(forward_backward, ready(Net()), randn(2, 3, 8, 8))"))
    wide = notebook.page.viewport_size
    try:
        notebook.page.set_viewport_size(wide | {"width": 1000})
        expect(viewer.locator(".steps")).to_be_hidden()
        viewer.click("Memory pane")
        expect(viewer.locator(".plan")).to_be_visible()
        viewer.click("List of steps")
        expect(viewer.locator(".steps")).to_be_visible()
        notebook.page.set_viewport_size(wide | {"width": 800})
        expect(viewer.locator(".main")).to_have_css("flex-direction", "column")
    finally:
        notebook.page.set_viewport_size(wide)
    viewer.click("Maximise")
    assert viewer.root.bounding_box()["width"] == wide["width"] - 20
    viewer.press("Escape", "Escape")
    expect(viewer.root).not_to_have_attribute("popover", "manual")


def test_names_stay_text(notebook):
    code = """
        out = sym.var(HOSTILE[0])
        for name in HOSTILE:
            out = sym.tanh(out, name=name + "!")
        display(mx.viz.plot_network(out))
        executor = out.simple_bind(mx.cpu(), **{HOSTILE[0]: (2, 3)})
        display(recorded(executor.forward).goto(4))
        sym.dot(out, out).infer_shape(**{HOSTILE[0]: (2, 3)})
    """
    output = notebook.run(code, fails=True)
    viewer = Viewer(output)
    expect(viewer.locator(".list .long")).to_have_text([f"{name}!" for name in HOSTILE])
    expect(viewer.title).to_have_text(f"{HOSTILE[3]}!")
    expect(output.locator(".nbnet-card")).to_contain_text(HOSTILE[0])
    expect(notebook.page.locator('img[src="x"]')).to_have_count(0)
    read = """(text) => [...new DOMParser().parseFromString(text, "image/svg+xml")
        .querySelectorAll(".row")].map((row) => row.dataset.title)"""
    titles = notebook.page.evaluate(read, viewer.export("This picture, as SVG"))
    assert titles == [HOSTILE[0], *(f"{name}!" for name in HOSTILE)]


def test_a_rows_name_and_summary_never_meet(notebook):
    code = """
        out = sym.var("data")
        for length in range(4, 24, 2):
            out = sym.L2Normalization(out, name=("mownd" * 5)[:length])
        debug.show(out, data=(2, 3))
    """
    gaps = (
        Viewer(notebook.run(code))
        .locator(".row")
        .evaluate_all(
            """(rows) => rows.map((row) => {
            const [name, summary] = [...row.querySelectorAll("text")].map((text) => text.getBBox());
            return summary.width ? summary.x - name.x - name.width : 99;
        })"""
        )
    )
    assert len(gaps) > 8 and min(gaps) > 0
