"""Real JupyterLab on loopback, with this checkout's plug-in, driven in the system's Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


def install_shared_data(prefix):
    """Put the plug-in under `prefix`, where installing the wheel would."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    shared = project["tool"]["hatch"]["build"]["targets"]["wheel"]["shared-data"]
    for source, destination in shared.items():
        (prefix / destination).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
        copy(ROOT / source, prefix / destination)


class Server:
    def __init__(self, home):
        self.root, self.token = home / "root", secrets.token_hex(16)
        self.root.mkdir()
        install_shared_data(home)
        for name, settings in SETTINGS.items():
            path = home / "settings" / f"{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
        folders = {
            "JUPYTER_PATH": "share/jupyter",
            "JUPYTER_CONFIG_PATH": "etc/jupyter",
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
            "IPYTHONDIR": "ipython",
        }
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            "--expose-app-in-browser",
            f"--ServerApp.root_dir={self.root}",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            "--LanguageServerManager.autodetect=False",
        ]
        self.home, self.log = home, home / "server.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                env=os.environ | {name: str(home / path) for name, path in folders.items()},
                stdout=log,
                stderr=log,
            )

    def wait_until_up(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.process.poll() is None:
            for path in (self.home / "runtime").glob("jpserver-*.json"):
                if path.stat().st_size:
                    self.url = json.loads(path.read_text())["url"]
                    return
            time.sleep(0.2)
        pytest.fail(f"JupyterLab did not start:\n{self.log.read_text()}")

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()


class Lab:
    """One browser tab on the server."""

    def __init__(self, server, page):
        self.server, self.page = server, page

    def open(self, name):
        workspace = secrets.token_hex(4)
        address = f"{self.server.url}lab/workspaces/{workspace}/tree/{name}"
        self.page.goto(f"{address}?token={self.server.token}")
        self.page.locator(".jp-Document").first.wait_for()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def open_notebook(self, name):
        self.open(name)
        self.page.wait_for_function(
            """() => jupyterapp.shell.currentWidget?.sessionContext
                ?.session?.kernel?.status === "idle" """
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def run(self, *cells):
        """Make a notebook of `cells`, run them all, and return its name."""
        import nbformat

        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.server.root / name)
        self.open_notebook(name)
        self.command("notebook:run-all-cells")
        return name

    def use_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        self.page.locator(f'body[data-jp-theme-name="JupyterLab {theme}"]').wait_for()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def stop_kernels(self):
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.fail("The browser tests need `chromium` on PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("jupyter"))
    try:
        server.wait_until_up()
        yield server
    finally:
        server.stop()


@pytest.fixture
def page(chromium):
    """A tab that fails its test on a console error, or a request to another machine."""
    context = chromium.new_context(viewport={"width": 1440, "height": 1100})
    context.set_default_timeout(120_000)
    page, problems = context.new_page(), []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), refuse)
    page.on("pageerror", lambda error: problems.append(error.stack or str(error)))
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.problems = problems
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def lab(server, page):
    lab = Lab(server, page)
    yield lab
    before = list(page.problems)
    lab.stop_kernels()
    page.goto("about:blank")
    page.problems[:] = before  # JupyterLab complains of the kernels' going
