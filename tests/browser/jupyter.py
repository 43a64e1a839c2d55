"""Real JupyterLab on loopback, with this checkout's plug-in, driven in the system's Chromium."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import textwrap
import time
import tomllib
from pathlib import Path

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


def launch_chromium(playwright):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise RuntimeError("This needs `chromium` on PATH.")
    return playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)


class Server:
    def __init__(self, home):
        self.root, self.token = home / "root", secrets.token_hex(16)
        self.root.mkdir()
        install_shared_data(home)
        self.home, self.log = home, home / "server.log"
        for name, settings in SETTINGS.items():
            self.configure(name, settings)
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
        settings = {name: str(home / path) for name, path in folders.items()}
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            "--expose-app-in-browser",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            f"--ServerApp.root_dir={self.root}",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            "--LanguageServerManager.autodetect=False",
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                env=os.environ | settings | {"PYTHONPATH": str(ROOT)},
                stdout=log,
                stderr=log,
            )

    def configure(self, plugin, settings):
        path = self.home / "settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))

    def wait_until_up(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.process.poll() is None:
            for path in (self.home / "runtime").glob("jpserver-*.json"):
                # The server writes this file before it listens.
                with contextlib.suppress(json.JSONDecodeError, ConnectionRefusedError):
                    about = json.loads(path.read_text())
                    socket.create_connection(("127.0.0.1", about["port"])).close()
                    self.url = about["url"]
                    return
            time.sleep(0.2)
        raise RuntimeError(f"JupyterLab did not start:\n{self.log.read_text()}")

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
        self.wait_until_idle()

    def reopen(self):
        """Load the page again, once a save that has begun is over."""
        self.page.wait_for_function("!jupyterapp.status.isDirty")
        self.open_notebook(self.name)

    @contextlib.contextmanager
    def document(self, name, **options):
        """Another document in front of the notebook, for a while."""
        self.command("docmanager:open", path=name, **options)
        try:
            yield self.in_front(name)
        finally:
            self.close_document(name)

    def in_front(self, name):
        """The locator of the document `name`, once it is the current one."""
        current = "(name) => jupyterapp.shell.currentWidget?.context?.path === name"
        self.page.wait_for_function(current, arg=name)
        return self.page.locator("#" + self.page.evaluate("jupyterapp.shell.currentWidget.id"))

    def close_document(self, name):
        self.page.evaluate(
            """([name, notebook]) => {
                const { shell } = jupyterapp, open = [...shell.widgets("main")];
                open.find((each) => each.context?.path === name).dispose();
                shell.activateById(open.find((each) => each.context?.path === notebook).id);
                shell.collapseLeft();
            }""",
            [name, self.name],
        )
        self.in_front(self.name)

    def wait_until_idle(self):
        session = "jupyterapp.shell.currentWidget?.sessionContext"
        self.page.wait_for_function(
            f'{session}?.isReady && {session}.kernelDisplayStatus === "idle"'
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def new_notebook(self):
        import nbformat

        self.name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.server.root / self.name)
        self.open_notebook(self.name)

    def add_cell(self, source, tags=()):
        """Add a cell at the end, make it the active one, and return its locator."""
        count = self.page.evaluate(
            """async ([source, tags]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const cell = { cell_type: "code", source, metadata: { trusted: true, tags } };
                notebook.model.sharedModel.addCell(cell);
                notebook.activeCellIndex = notebook.widgets.length - 1;
                notebook.deselectAll();
                await notebook.activeCell.ready;
                notebook.activeCell.node.scrollIntoView();
                return notebook.widgets.length;
            }""",
            [textwrap.dedent(source).strip(), list(tags)],
        )
        return self.page.locator(".jp-Notebook:visible .jp-Cell").nth(count - 1)

    def run(self, source, fails=False):
        """Run `source` in a new cell, and return the locator of its outputs."""
        output, run = self._start(source, fails)
        self._finish(run, fails)
        return output

    @contextlib.contextmanager
    def running(self, source, fails=False):
        """As `run`, with the block meanwhile. In the cell, `released()` is true once that ends."""
        flag = self.server.root / secrets.token_hex(4)
        released = f"import os, time; released = lambda: os.path.exists({str(flag)!r})\n"
        output, run = self._start(released + textwrap.dedent(source), fails)
        try:
            yield output
        finally:
            flag.touch()
        self._finish(run, fails)

    @contextlib.contextmanager
    def busy(self):
        """The kernel runs a cell for as long as the block lasts."""
        with self.running('print("busy")\nwhile not released(): time.sleep(0.05)') as output:
            output.get_by_text("busy").wait_for()
            yield

    def _start(self, source, fails):
        # Without the tag, the kernel drops what reaches it just after the error.
        cell = self.add_cell(source, ["raises-exception"] if fails else [])
        run = self.page.evaluate_handle(
            """() => ({
                cell: jupyterapp.shell.currentWidget.content.activeCell,
                done: jupyterapp.commands.execute("notebook:run-cell"),
            })"""
        )
        return cell.locator(".jp-OutputArea"), run

    def _finish(self, run, fails):
        number, outputs = run.evaluate(
            """async ({ cell: { model }, done }) => {
                await done;
                return [model.executionCount, model.outputs.toJSON()];
            }"""
        )
        assert number is not None, "The kernel did not run the cell."
        errors = [f"{each['ename']}: {each['evalue']}" for each in outputs if "ename" in each]
        assert bool(errors) == fails, "\n".join(errors)
        # JupyterLab paints text in a later frame than that in which the cell ends.
        is_painted = '({ cell }) => !cell.node.querySelector(".jp-RenderedText:empty")'
        self.page.wait_for_function(is_painted, arg=run)

    def clear(self):
        self.page.evaluate(
            """() => {
                const { sharedModel } = jupyterapp.shell.currentWidget.content.model;
                sharedModel.deleteCellRange(1, sharedModel.cells.length);
            }"""
        )

    def use_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        self.page.locator(f'body[data-jp-theme-name="JupyterLab {theme}"]').wait_for(
            state="attached"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def stop_kernel(self):
        self.page.evaluate("window.jupyterapp?.shell.currentWidget?.sessionContext?.shutdown()")


class Notebook7(Lab):
    """A tab of Jupyter Notebook, which the same server has."""

    def open(self, name):
        self.page.goto(f"{self.server.url}notebooks/{name}?token={self.server.token}")
        self.page.locator(".jp-Notebook .jp-Cell").first.wait_for()
