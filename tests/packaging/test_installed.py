"""`nbnet demo` works outside the checkout, however nbnet was installed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree, as a repository of one commit."""
    copy = tmp_path / "repository"
    for name in ("nbnet", "nbnet_ext"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ("git", "-C", copy, "-c", "user.name=nbnet", "-c", "user.email=nbnet@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
        run(*git, *step)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo(source, repository, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs, folder = tmp_path / "venv" / "bin", tmp_path / "elsewhere"
    run(programs / "pip", "install", "--no-compile", requirement)
    stubs = [
        sorted(each.name for each in top.rglob("*.pyi") if "nbnet" in each.parts)
        for top in (repository, tmp_path / "venv")
    ]
    assert stubs[0] and stubs[0] == stubs[1]
    shutil.rmtree(repository)
    folder.mkdir()
    # With nothing else on the path, there is no Graphviz, compiler or Node to lean on.
    environment = {**os.environ, "PATH": str(programs), "PYTHONPATH": ""}
    printed = run(programs / "nbnet", "demo", cwd=folder, env=environment)
    assert float(re.search(r"accuracy\D*([\d.]+)%", printed)[1]) > 70
    assert (folder / "nbnet-demo.html").stat().st_size > 50_000
