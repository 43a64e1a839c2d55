"""The first tutorial, as a new user meets it."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

TUTORIAL = Path(__file__).parents[2] / "tutorials" / "01-first-model.ipynb"


def test_it_shows_its_outputs_then_runs_steps_into_backward_and_draws_the_card(lab):
    shutil.copy(TUTORIAL, lab.server.root)
    lab.open_notebook(TUTORIAL.name)
    page, debugger = lab.page, lab.page.locator(".debugger.has-run")
    expect(debugger.locator(".mode")).to_have_text("Saved")
    expect(page.locator(".nbnet-plot img")).to_be_visible()

    lab.command("notebook:clear-all-cell-outputs")
    expect(debugger).to_have_count(0)
    lab.command("notebook:run-all-cells")
    card = page.locator(".nbnet-card")
    card.wait_for()
    accuracy = page.get_by_text(re.compile(r"Test accuracy: \d")).inner_text()
    assert float(re.search(r"[\d.]+", accuracy)[0]) > 80
    expect(page.locator(".debugger:not(.has-run) .graph")).to_contain_text("64×16×12×12")
    expect(page.locator(".nbnet-plot .curve")).to_have_count(2)

    expect(debugger.locator(".mode")).to_have_text("Replay")
    timing = debugger.locator(".inspector .timing")
    expect(timing).to_contain_text("forward")
    # A replay is drawn within the click, so there is nothing to wait for before counting.
    for _ in range(40):
        if debugger.locator(".inspector .pill.add").count():
            break
        debugger.get_by_role("button", name="Step", exact=True).click()
    expect(timing).to_contain_text("backward")
    expect(debugger.locator(".inspector h3")).to_have_text("net[1].conv")
    expect(debugger.locator(".reason").first).to_contain_text("their gradients are summed")
    expect(debugger.locator(".maps canvas")).to_have_count(3)
    expect(debugger.locator(".timeline .bar.current.backward")).to_be_visible()
    debugger.get_by_role("button", name="Back", exact=True).click()
    expect(debugger.locator(".inspector h3")).to_have_text("net[1].norm")

    expect(card.locator("h3")).to_contain_text("wider[1].add")
    expect(card.locator("mark")).to_have_text(["32", "16"])
    expect(card.locator(".nbnet-fix").first).to_contain_text("Conv2D(32, 1)")
