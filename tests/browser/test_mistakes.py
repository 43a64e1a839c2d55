"""Cards for errors, and what the debugger says of mistakes that raise none."""

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import Viewer, check_colours

pytestmark = pytest.mark.browser

BRANCHES = "from tests.debug.test_cards import two_branches\n"
CARDS = [
    ("ready(Net(2))(randn(2, 3, 8, 8))", ["4", "4", "8", "8"], "Conv2D(4, 1, strides=2)"),
    ("ready(Net(2), True)(randn(2, 3, 8, 8))", ["4", "4", "8", "8"], "on the skip path"),
    (BRANCHES + "two_branches().infer_shape(data=(2, 3))", ["5", "7"], "num_hidden=5 on right"),
    (
        "mx.mod.Module(two_branches(), label_names=None).bind([('data', (2, 3))])",
        ["5", "7"],
        "num_hidden=5 on right",
    ),
    (
        "four = custom('four', None, None, lambda s: ([[s[0][0], 4]], [s[0]], []))\n"
        "four(sym.FullyConnected(sym.var('x'), num_hidden=5, name='fc')).infer_shape(x=(2, 3))",
        ["5"],
        "num_hidden=4 on fc",
    ),
    ("randn(2) + randn(2).astype('float64')", ["float32", "float64"], "astype('float32')"),
]


def test_every_kind_of_code_draws_a_card(notebook, theme):
    for code, marks, fix in CARDS:
        card = notebook.run(code, fails=True).locator(".nbnet-card")
        expect(card.locator("mark")).to_have_text(marks)
        expect(card.locator(".nbnet-fix").first).to_contain_text(fix)
        expect(card.locator(".row.culprit")).to_be_visible()
        check_colours(card, theme)


def test_a_timed_cell_has_its_lines_and_the_same_advice_in_traceback_and_card(any_theme):
    any_theme.run("%%time\nnet = ready(chain(nn.Dense(8, in_units=3), nn.Dense(2, in_units=5)))")
    output = any_theme.run("%%time\nx = randn(4, 3)\nnet(x)", fails=True)
    card, advice = output.locator(".nbnet-card"), "on net[1], or leave it out."
    expect(output.locator("pre", has_text="ShapeError")).to_contain_text(f"`in_units=8` {advice}")
    expect(card.locator(".nbnet-fix")).to_have_text(f"Set in_units=8 {advice}")
    expect(card.locator(".nbnet-source", has_text="net(x)")).to_contain_text("line 3")
    expect(card.locator(".nbnet-source b")).to_have_text(["in_units=5"])
    expect(card.locator(".nbnet-source ins")).to_have_text(["in_units=8"])


def test_a_recorded_cell_that_raises_has_its_run_and_its_card_and_stops_run_all(notebook):
    failing = notebook.add_cell("%%nbnet_debug failed\nready(Net(2))(randn(2, 3, 8, 8))")
    later = notebook.add_cell("print('reached')")
    notebook.command("notebook:run-all-cells")
    expect(failing.locator(".nbnet-card .row.origin")).to_contain_text("block2.conv1")
    viewer = Viewer(failing, "Replay")
    expect(viewer.locator(".notes")).to_contain_text("The run ended in ShapeError")
    viewer.press("End")
    expect(viewer.title).to_have_text("block2.conv2")
    expect(notebook.run("print(failed.steps[-1].block)")).to_have_text("block2.conv2")
    expect(later.locator(".jp-OutputArea-child")).to_have_count(0)


def test_findings_are_flagged_and_explained(notebook):
    code = """
        %%nbnet_debug
        error = nd.ones((5, 1)) - nd.arange(5)
        loss = error.log().mean()
    """
    viewer = Viewer(notebook.run(code), "Replay")
    expect(viewer.locator(".problems")).to_have_text("! 2 problems")
    viewer.press("n")
    expect(viewer.locator(".finding")).to_contain_text("gives (5, 5)")
    viewer.press("Home", "c")
    expect(viewer.title).to_have_text("log")
    expect(viewer.locator(".finding")).to_contain_text("-3")
    expect(viewer.locator(".figures .error")).to_have_text("15 NaN, 5 Inf")
    expect(viewer.locator(".graph .problem")).to_have_count(2)


def test_a_cause_and_a_comparison_explain_themselves(notebook):
    output = notebook.run("forward_backward(ready(nn.Dense(2)), randn(1, 2)).backward()", True)
    expect(output).to_contain_text("retain_graph=True")
    code = """
        class Scale(nn.HybridBlock):
            def hybrid_forward(self, F, x):
                return F.tanh(x) * (2 if F is nd else 3)
        result = debug.compare(Scale(), randn(3))
        print(result.ok)
        result.hybridized.goto(result.step)
    """
    output = notebook.run(code)
    expect(output).to_contain_text("False")
    expect(Viewer(output).locator(".subtitle")).to_contain_text("_mul_scalar")


def test_a_traceback_has_only_the_users_frames_unless_it_is_verbose(notebook):
    code = "gluon.Trainer(nn.Dense(2).collect_params(), 'adam', {'lr': 1})"
    output = notebook.run(code, fails=True)
    expect(output).to_contain_text("----> 1 gluon.Trainer")
    expect(output).not_to_contain_text("trainer.py")
    notebook.run("%xmode Verbose")
    output = notebook.run(code, fails=True)
    expect(output).to_contain_text("trainer.py")


def test_an_interrupt_shows_the_users_line(notebook):
    code = """
        x = randn(600, 600)
        y = nd.dot(x, x)
        y.wait_to_read()
        print("started")  # another thread sends it, while this one is in the loop
        while not released():
            nd.dot(x, x, out=y).wait_to_read()
    """
    with notebook.running(code, fails=True) as output:
        expect(output).to_contain_text("started")
        notebook.command("notebook:interrupt-kernel")
        expect(output).to_contain_text("KeyboardInterrupt")
    expect(output).to_contain_text("Cell In[")
    expect(output).not_to_contain_text("/nbnet/")


def test_an_error_with_no_graph_is_said_once(notebook):
    output = notebook.run("nd.exp(randn(2), out=randn(3))", fails=True)
    expect(output).to_contain_text("does not fit a destination")
    expect(output.locator(".nbnet-card")).to_have_count(0)


def test_a_recorded_cell_may_reuse_the_name_of_its_run(notebook):
    viewer = Viewer(notebook.run("%%nbnet_debug run\nrun = randn(2).exp()"))
    expect(viewer.title).to_have_text("exp")


CONVOLVE = """
x = sym.var("data")
def c(x, s=1): return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), stride=(s, s), num_filter=64)
"""
CROWDED = [
    "a = c(x); b = c(a); (c(c(b, 2)) + b + a).infer_shape(data=(128, 3, 224, 224))",
    "sym.concat(c(x), c(x, 2), c(x), c(x)).infer_shape(data=(128, 3, 224, 224))",
    "a = x.relu(); (a.slice_axis(5, 0, 9).exp() + a).infer_shape(data=(1024,) * 3 + (128,) * 3)",
]
# The labels that an edge passes through, or that the picture cuts off.
SPOILED_LABELS = """(svg) => {
    const points = [...svg.querySelectorAll(".edge .line")].flatMap((line) =>
        Array.from({ length: line.getTotalLength() }, (_, at) => line.getPointAtLength(at)));
    return [...svg.querySelectorAll("text")].filter((label) => {
        const { x, y, width, height } = label.getBBox();
        const isInside = (p) => p.x > x && p.x < x + width && p.y > y && p.y < y + height;
        return x < svg.viewBox.baseVal.x || points.some(isInside);
    }).map((label) => label.textContent);
}"""


def test_no_label_of_a_card_crosses_an_edge(notebook):
    for code in CROWDED:
        picture = notebook.run(CONVOLVE + code, fails=True).locator(".nbnet-card svg")
        expect(picture.locator(".conflict").first).to_be_visible()
        assert picture.evaluate(SPOILED_LABELS) == []
