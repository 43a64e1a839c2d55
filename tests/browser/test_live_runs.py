"""A live run does what it is told, and the notebook keeps it as it stands."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import TRAINING, Viewer

pytestmark = pytest.mark.browser

ENDLESS = """
    def count():
        x = nd.zeros(2)
        while True:
            (x := (x + 1).abs()).wait_to_read()
            time.sleep(0.01)
    import time
    dbg = debug.start(count); dbg
"""


def started(notebook, arguments=""):
    return Viewer(
        notebook.run(f"{TRAINING}    dbg = debug.start(train_step{arguments}); dbg"), "Live"
    )


@pytest.mark.parametrize("front_end", ["any_theme", "notebook_7"])
def test_a_live_run_pauses_and_obeys_both_the_viewer_and_python(front_end, request):
    notebook = request.getfixturevalue(front_end)
    code = TRAINING + '    dbg = debug.start(train_step, break_after="block2.conv1:backward"); dbg'
    viewer = Viewer(notebook.run(code), "Live")
    expect(viewer.position).to_have_text("Paused after step 22 of 44")
    expect(viewer.locator(".maps canvas")).to_have_count(3)
    expect(viewer.locator(".engine")).to_contain_text("nothing overlaps")
    expect(viewer.locator(".entry.ready").first).to_contain_text("block1.tanh")
    norm = notebook.run('print(dbg["block1"].grad.norm().asscalar())')
    expect(norm).to_contain_text(re.compile(r"\d"))
    assert viewer.figure("norm") == pytest.approx(float(norm.inner_text()), 0.05)
    expect(notebook.run('dbg["stem"].grad', fails=True)).to_contain_text("pending: step 27")

    viewer.click("Step")
    expect(viewer.position).to_have_text("Paused after step 23 of 44")
    viewer.click("Back")
    expect(viewer.position).to_have_text("Step 22 of 44")
    notebook.run("dbg.step(); None")
    expect(viewer.position).to_have_text("Paused after step 24 of 44")
    viewer.root.get_by_label("a buffer is added to").click()  # the kernel's answer checks it
    expect(viewer.root.get_by_label("a buffer is added to")).to_be_checked()
    viewer.click("Continue")
    expect(viewer.position).to_have_text("Paused after step 27 of 44")
    viewer.click("Continue")
    expect(viewer.locator(".mode")).to_have_text("Replay")
    expect(notebook.run("print(dbg.paused, dbg.steps[-1].phase)")).to_have_text("False update")

    viewer = Viewer(notebook.run("dbg = debug.start(train_step); dbg"), "Live")
    viewer.click("Stop")
    expect(viewer.locator(".notes")).to_have_text("The run was stopped.")


def test_a_running_run_takes_pause_breakpoints_and_stop(any_theme):
    viewer = Viewer(any_theme.run(ENDLESS), "Live")
    mode = viewer.locator(".mode")
    viewer.click("Continue")
    expect(viewer.position).not_to_contain_text(re.compile(r" 1 of"))
    expect(mode).to_have_text("Running")
    viewer.click("Pause")
    expect(viewer.position).to_have_text(re.compile(r"Paused after step \d+ of \d+\+"))
    viewer.press("c", "b")
    expect(viewer.locator(".dot.set").first).to_be_visible()
    expect(mode).to_have_text("Live")
    expect(any_theme.run("print(dbg.clear_breaks().paused)")).to_have_text("True")
    expect(viewer.locator(".dot.set")).to_have_count(0)
    viewer.click("Continue")
    expect(mode).to_have_text("Running")
    viewer.click("Stop")
    expect(viewer.locator(".notes")).to_have_text("The run was stopped.")
    expect(any_theme.run("print(dbg.paused)")).to_have_text("False")


def test_a_continue_that_is_pressed_before_the_cell_has_ended_goes_on(any_theme):
    code = ENDLESS + "    display(dbg)\n    while not released(): time.sleep(0.05)"
    with any_theme.running(code) as output:
        viewer = Viewer(output, "Live")
        viewer.click("Continue")
    expect(viewer.position).to_have_text(re.compile(r"Step ([3-9]\d\d|\d{4,}) of"))
    viewer.click("Stop")
    expect(viewer.locator(".notes")).to_have_text("The run was stopped.")


def test_no_press_is_dropped_and_one_that_waits_says_so(any_theme):
    viewer = started(any_theme)
    viewer.press(*["ArrowRight"] * 10, "ArrowLeft", "ArrowLeft")
    expect(viewer.position).to_have_text("Step 9 of 44")
    with any_theme.busy():
        viewer.press("End", "ArrowRight", "ArrowRight")
        viewer.click("Stop")
        expect(viewer.locator(".notes")).to_contain_text("Waiting for the kernel")
    expect(viewer.locator(".notes")).to_have_text("The run was stopped.")
    expect(any_theme.run("print(len(dbg.steps))")).to_have_text("13")


def test_python_and_the_viewer_have_the_same_breakpoints(any_theme):
    viewer = started(any_theme, ', break_after=["stem:forward", "head:update"]')
    viewer.find("block2.bn")
    viewer.press("b")
    expect(viewer.row("block2.bn").locator(".breakpoint.set")).to_be_visible()
    expect(viewer.locator(".line", has=viewer.page.locator(".dot.set"))).to_have_count(2)
    expect(any_theme.run("print(dbg.step().resume().reason)")).to_have_text("block2.bn:forward")
    expect(viewer.position).to_have_text("Paused after step 8 of 44")
    viewer.click("Continue")
    expect(viewer.title).to_have_text("head.weight")
    viewer.click("Stop")
    expect(viewer.locator(".mode")).to_have_text("Replay")


def test_the_peak_of_a_paused_run_is_listed_without_running_to_it(any_theme):
    viewer = started(any_theme)
    peak = viewer.root.get_by_label("Go to the peak").locator("b").text_content()
    viewer.click("Go to the peak")
    expect(viewer.locator(".inspector .heading b")).to_have_text(peak)
    expect(viewer.locator(".subtitle")).to_contain_text("still to come")
    expect(any_theme.run("print(len(dbg.stop().steps))")).to_have_text("1")


def test_steps_beyond_max_steps_keep_their_numbers(any_theme):
    code = """
        def count(x):
            for _ in range(70):
                (x := x + 1).wait_to_read()
            (-x).log().exp()
        dbg = debug.start(count, nd.ones(3), break_when="nonfinite", max_steps=50); dbg
    """
    viewer = Viewer(any_theme.run(code), "Live")
    expect(viewer.position).to_have_text("Paused after step 72 of 73")
    expect(viewer.locator(".finding")).to_contain_text("log writes 3 NaN")
    viewer.click("Step")
    expect(viewer.position).to_have_text("Paused after step 73 of 73")
    viewer.press("Home")
    expect(viewer.position).to_have_text("Step 51 of 73")
    any_theme.run("dbg.stop();")


# A save writes its file, and then lasts until the notebook has this text.
SLOW_SAVES = """(text) => {
    const { contents } = jupyterapp.serviceManager, save = contents.save.bind(contents);
    const { model } = jupyterapp.shell.currentWidget.context;
    contents.save = async (...request) => {
        const reply = await save(...request);
        while (!model.toString().includes(text)) await new Promise(requestAnimationFrame);
        return reply;
    };
}"""


def test_ctrl_s_saves_a_live_run_as_it_is_and_a_restart_ends_it(lab):
    def saved():
        return b"paused after step 3" in (lab.server.root / lab.name).read_bytes()

    lab.new_notebook()
    output = lab.run(
        "from nbnet import debug, nd\ndebug.start(lambda: nd.ones(2).exp().sin().sum())"
    )
    viewer = Viewer(output, "Live")
    lab.page.evaluate(SLOW_SAVES, "paused after step 3")
    viewer.press("ArrowRight", "ArrowRight")
    expect(viewer.position).to_have_text("Paused after step 3 of 4")
    viewer.press("Control+s")
    deadline = time.monotonic() + 60
    while not saved():
        assert time.monotonic() < deadline
        lab.page.wait_for_timeout(100)
    expect(viewer.root).to_be_focused()

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(viewer.locator(".mode")).to_have_text("Saved")
    expect(viewer.locator(".notes")).to_contain_text("This live run has ended")
    lab.wait_until_idle()
    lab.reopen()
    viewer = Viewer(lab.page, "Saved")
    expect(viewer.position).to_have_text("Step 3 of 4")
    expect(viewer.locator(".notes")).to_contain_text("This live run has ended")
