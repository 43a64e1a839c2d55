"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.docs.pages import check_links
from tests.support import run_script

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page, language="python"):
    """A page's Python blocks continue one another."""
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path):
    assert run_script(code_of(page) + "\nprint('finished')", tmp_path)[0].endswith("finished\n")


@pytest.mark.slow
@pytest.mark.torch
def test_the_code_for_pytorch_runs(tmp_path):
    pytest.importorskip("torch")
    code = code_of(ROOT / "docs/pytorch.md", "py")
    assert run_script(code + "\nprint(len(history))", tmp_path)[0] == "20\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    check_links(page, page.read_text())


def test_every_environment_variable_is_listed():
    sources = "".join(path.read_text() for path in ROOT.glob("nbnet/**/*.py"))
    used = set(re.findall(r'"((?:NBNET|MXNET)_[A-Z_]+)"', sources)) - {"NBNET_SUPERVISED"}
    assert used <= set(re.findall(r"`(\w+)`", (ROOT / "docs/environment.md").read_text()))
