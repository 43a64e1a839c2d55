"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.support import run_script

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    """A page's Python blocks continue one another."""
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path):
    assert run_script(code_of(page) + "\nprint('finished')", tmp_path)[0].endswith("finished\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_every_environment_variable_is_listed():
    sources = "".join(path.read_text() for path in ROOT.glob("nbnet/**/*.py"))
    used = set(re.findall(r'"((?:NBNET|MXNET)_[A-Z_]+)"', sources)) - {"NBNET_SUPERVISED"}
    assert used <= set(re.findall(r"`(\w+)`", (ROOT / "docs/environment.md").read_text()))
