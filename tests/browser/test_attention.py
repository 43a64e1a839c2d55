"""An attention's pattern in the inspector, with a kernel and without."""

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import Viewer, check_colours

pytestmark = pytest.mark.browser

# In head 0 of the first call each position looks at itself, and in head 1 at the one before.
RECORDING = """
    own = np.eye(80, dtype="float32")[None, None]
    key, query = mx.np.array(own), mx.np.array(np.hstack([own, np.roll(own, 1, axis=2)]))
    with debug.record() as run:
        for scale in 50, 0:
            mx.npx.scaled_dot_product_attention(query, key, key, causal=True, scale=scale)
    run.set_tokens(["<img src=x>", *(f" w{at}" for at in range(1, 80))])
"""


def cell(viewer, row, column, count):
    side = viewer.locator(".pattern canvas").bounding_box()["width"] / count
    return {"x": (column + 0.5) * side, "y": (row + 0.5) * side}


def test_a_pattern_zooms_to_its_tokens_and_is_in_the_exported_page(notebook, theme, page, tmp_path):
    viewer = Viewer(notebook.run(RECORDING), "Replay")
    matrix, readout = viewer.locator(".pattern canvas"), viewer.locator(".readout")
    viewer.click("Head 1")
    matrix.click(position=cell(viewer, 1, 1, 40))
    expect(viewer.locator(".pattern .key")).to_have_count(20)
    matrix.hover(position=cell(viewer, 1, 0, 20))
    expect(readout).to_contain_text("w1 (1) gives 1 to <img src=x> (0)")
    check_colours(viewer.root, theme)
    viewer.click("Next attention")
    matrix.hover(position=cell(viewer, 3, 2, 20))
    expect(readout).to_contain_text("w3 (3) gives 0.25 to w2 (2)")

    (path := tmp_path / "run.html").write_text(viewer.export("The viewer, as one HTML file"))
    page.goto(path.as_uri())
    saved = Viewer(page)
    saved.locator(".pattern canvas").hover(position=cell(saved, 5, 5, 40))
    expect(saved.locator(".readout")).to_have_text("10–11 gives up to 1 to 10–11")
