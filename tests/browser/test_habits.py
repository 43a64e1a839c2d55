"""Rich displays, the live plot, MXNet's own tools, and `nbnet view`."""

import pytest
from playwright.sync_api import expect

from nbnet import sym
from nbnet._cli import main
from tests.browser.viewer import Viewer, check_colours

pytestmark = pytest.mark.browser


def test_arrays_blocks_parameters_and_symbols_display_themselves(notebook, theme):
    code = """
        net = ready(Net())
        display(nd.arange(400).reshape(20, 20), net, net.collect_params(), net(sym.var("data")))
    """
    output = notebook.run(code)
    array, block, parameters = (output.locator(".nbnet-rich").nth(i) for i in range(3))
    expect(array).to_contain_text("199.5")
    expect(array.locator("img")).to_be_visible()
    expect(block).to_contain_text("Dense(3)")
    expect(parameters).to_contain_text("waiting for the first call")
    for each in array, block, parameters:
        check_colours(each, theme)
    expect(Viewer(output).locator(".notes")).to_contain_text("data")


def test_the_loss_plot_grows_while_its_cell_runs(notebook, theme):
    code = """
        plot = debug.LivePlot()
        while not released():
            plot.add(loss=nd.array([2.5]))
            time.sleep(0.05)
        plot.add(loss=0.125)
    """
    with notebook.running(code) as output:
        expect(output.locator(".latest")).to_have_text("2.5")
    expect(output.locator(".latest")).to_have_text("0.125")
    check_colours(output.locator(".nbnet-plot"), theme)


def test_plot_network_print_summary_and_the_profiler(notebook):
    code = """
        out = sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc")
        mx.viz.print_summary(out, shape={"data": (2, 3)})
        mx.profiler.set_state("run")
        nd.dot(randn(3, 3), randn(3, 3))
        mx.profiler.set_state("stop")
        print(mx.profiler.dumps(reset=True))
        mx.viz.plot_network(out, shape={"data": (2, 3)})
    """
    output = notebook.run(code)
    expect(output).to_contain_text("Total params: 20")
    expect(output).to_contain_text("dot")
    picture = output.locator("img, .graph svg").first
    expect(picture).to_be_visible()
    assert picture.bounding_box()["height"] > 60


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nbnet_view_writes_a_page_that_needs_nothing_else(page, tmp_path, scheme):
    model, output = tmp_path / "model-symbol.json", tmp_path / "graph.html"
    sym.FullyConnected(sym.var("data"), num_hidden=5, name="</script>").save(str(model))
    main(["view", str(model), "data=2,3", "--output", str(output)])
    page.emulate_media(color_scheme=scheme)
    page.goto(output.as_uri())
    viewer = Viewer(page)
    expect(viewer.row("</script>")).to_be_visible()
    expect(viewer.locator(".graph")).to_contain_text("2×5")
    background = {"light": "rgb(255, 255, 255)", "dark": "rgb(22, 26, 32)"}[scheme]
    expect(viewer.root).to_have_css("background-color", background)


def test_a_plot_is_drawn_once_in_the_cell_that_makes_it_and_again_in_another(notebook):
    output = notebook.run("plot = debug.LivePlot(); plot.add(loss=1); plot")
    expect(output).to_contain_text("<LivePlot: loss 1>")
    expect(output.locator(".nbnet-plot")).to_have_count(1)
    expect(notebook.run("plot").locator(".latest")).to_have_text("1")
