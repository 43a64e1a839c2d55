"""From a spike on the timeline to the backward pass and the sample behind it."""

import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from nbnet.gluon import nn
from nbnet_ext._assets import script
from nbnet_ext._timeline import MIME
from nbnet_ext._widget import ViewerWidget
from tests.browser.viewer import LEAST_CONTRAST, Viewer, wait_until_fitted
from tests.debug import runs

pytestmark = pytest.mark.browser

TRAINING = """
    random, grid = np.random.default_rng(0), np.indices((16, 16))
    labels = random.integers(3, size=1280)
    shapes = np.stack([abs(grid[0] - 8) < 2, abs(grid[1] - 8) < 2, abs(grid[0] - grid[1]) < 2])
    images = (shapes[labels] + random.normal(0, 0.8, (1280, 16, 16)))[:, None].astype("float32")
    broken = images.copy()
    broken[1000], labels[1000] = 1000 * shapes[2], 0

    def fit(images, pause=lambda: None):
        layers = nn.Flatten(), nn.Dense(24, "relu"), nn.Dense(16, "relu"), nn.Dense(3)
        net = ready(chain(*layers), hybridize=True)
        trainer, loss_of = gluon.Trainer(net.collect_params(), "adam"), gluon.loss.SoftmaxCELoss()
        with debug.watch() as history:
            for x, y in gluon.data.DataLoader(gluon.data.ArrayDataset(images, labels), 16):
                with autograd.record():
                    loss = loss_of(net(x), y)
                loss.backward()
                trainer.step(16)
                pause()
        return history
"""


def shoot(locator, name):
    if folder := os.environ.get("NBNET_SCREENSHOTS"):
        page, size = locator.page, locator.page.viewport_size
        page.set_viewport_size(size | {"height": 1700})
        locator.screenshot(path=f"{folder}/{name}.png")
        page.set_viewport_size(size)


def click_the_spike(output):
    wait_until_fitted(output)
    x = output.locator('.problem[data-kind="loss_spike"] circle').first.get_attribute("cx")
    output.locator(".tracks").click(position={"x": float(x) + 1, "y": 32})


def test_a_click_on_the_spike_opens_its_backward_pass_and_its_sample(notebook, theme):
    output = notebook.run(f"{TRAINING}    history = fit(broken); history")
    timeline = output.locator(".history")
    expect(timeline.locator(".mode")).to_have_text("Replay")
    expect(timeline).to_have_count(1)
    expect(timeline.locator(".cells [data-block]")).to_have_count(5)
    expect(timeline.locator(".finding")).to_contain_text("sample 1000 of the data set")
    click_the_spike(output)
    expect(timeline.locator("h3")).to_have_text("Iteration 62")
    guilty = timeline.locator(".sample.guilty")
    expect(guilty).to_contain_text("Row 8 · sample 1000")
    corners = "c => [0, 15].map(x => c.getContext('2d').getImageData(x, 0, 1, 1).data[0])"
    assert guilty.locator("canvas").evaluate(corners) == [255, 0]  # the diagonal

    viewer = Viewer(output, "Replay")
    expect(viewer.title).to_contain_text("net[1]")
    last = int(re.search(r"\d+", viewer.position.inner_text())[0])
    viewer.press("ArrowLeft", "ArrowLeft")
    expect(viewer.position).to_contain_text(f"Step {last - 2} of")
    expect(viewer.locator(".announcer")).to_contain_text("backward of net[2]")
    expect(viewer.locator(".maps canvas").first).to_be_visible()
    assert timeline.evaluate(LEAST_CONTRAST)[0] >= 4.5
    shoot(output, f"timeline-{theme}")


def test_it_zooms_overlays_and_is_kept_without_a_kernel(lab):
    lab.new_notebook()
    lab.run("import numpy as np; from nbnet import gluon; from tests.debug.models import *")
    lab.run(TRAINING)
    # Only a loop that goes on is drawn again. At this pace it outlasts any wait for it.
    with lab.running("bad = fit(broken, lambda: released() or time.sleep(1))") as training:
        expect(training.locator(".history .mode")).to_have_text("Training")
        expect(training.locator(".history .cells [data-block]").first).to_be_attached()
    expect(training.locator(".history .mode")).to_have_text("Replay")

    lab.run("good = fit(images)")
    output = lab.run("bad.overlay(good, ('broken', 'mended'))")
    timeline = output.locator(".history")
    expect(timeline.locator(".loss.stream0")).to_have_count(2)
    wait_until_fitted(timeline)
    tracks = timeline.locator(".tracks")
    start, end = ({"x": tracks.bounding_box()["width"] * share, "y": 80} for share in (0.7, 0.9))
    tracks.drag_to(tracks, source_position=start, target_position=end)
    expect(timeline.locator(".tracks text", has_text=re.compile("^10$"))).to_have_count(1)
    expect(timeline.locator(".tracks text", has_text=re.compile("^20$"))).to_have_count(0)
    timeline.get_by_role("button", name="Gradient").click()
    shoot(output, "overlay")
    timeline.get_by_role("button", name="Show mended").click()
    expect(timeline.locator(".toolbar")).to_contain_text("No findings")

    lab.command("docmanager:save")
    lab.stop_kernel()
    expect(training.locator(".history .mode")).to_have_text("Saved")
    lab.reopen()
    saved = training.locator(".history")
    saved.locator(".finding").click()
    expect(saved.locator(".mode")).to_have_text("Saved")
    expect(saved.locator(".sample.guilty canvas")).to_be_visible()
    expect(saved.get_by_role("status")).to_contain_text("needs the kernel")


def test_each_overlay_on_the_screen_opens_its_iterations(any_theme):
    any_theme.run(f"{TRAINING}    bad = fit(broken)")
    outputs = [any_theme.run("display(bad.overlay(bad))") for _ in range(2)]
    any_theme.run("del bad; import gc; gc.collect();")
    for output in outputs:
        expect(output.locator(".history .mode")).to_have_text("Replay")
        output.locator(".history .finding").click()
        expect(Viewer(output, "Replay").title).to_contain_text("net[1]")


def test_other_front_ends_draw_it_as_a_widget(page, tmp_path):
    net, (xs, ys) = runs.mlp(), runs.batches(20)
    xs[15, 2] = np.arange(8) * 1000
    net.register_child(nn.Activation("softsign"), "<b>")
    ys[15, 2] = 99
    history, _ = runs.watched(net, runs.trainer_of(net), xs, ys)
    state = {
        "packed": history._repr_mimebundle_()[MIME],
        "styles": ViewerWidget.styles.default_value,
    }
    (tmp_path / "empty.html").write_text("<div></div>")
    page.goto((tmp_path / "empty.html").as_uri())
    page.evaluate(
        """async ([source, state]) => {
            const widget = await import(`data:text/javascript,${encodeURIComponent(source)}`);
            const model = { get: (name) => state[name], on() {}, send() {} };
            await widget.default.render({ model, el: document.querySelector("div") });
        }""",
        [script("widget.js"), state],
    )
    page.locator(".finding").click()
    expect(page.locator(".guilty .tokens span").last).to_have_text("7000")
    expect(page.locator('[data-block="<b>"] text')).to_contain_text("<b>")
