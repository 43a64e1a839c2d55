"""Browser tabs that fail their test on a console error, or on a request to another machine."""

import contextlib
import importlib.util

import pytest

from tests.browser.jupyter import Lab, Notebook7, Server, launch_chromium

# The `test` extra leaves the browser out.
collect_ignore_glob = [] if importlib.util.find_spec("playwright") else ["test_*.py"]

SETUP = """
    import numpy as np
    import nbnet as mx
    from nbnet import autograd, debug, gluon, nd, sym
    from nbnet.gluon import nn
    from tests.debug.models import *
"""
RESET = """
    %reset -f
    %xmode Context
"""


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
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


@contextlib.contextmanager
def watched_page(chromium):
    context = chromium.new_context(viewport={"width": 1440, "height": 1100})
    context.set_default_timeout(60_000)
    page, problems = context.new_page(), []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    def note(error):
        # ipywidgets' own plug-in throws this, in its own time, for any notebook without a kernel.
        is_of_widgets = "@jupyter-widgets/jupyterlab-manager" in (error.stack or "")
        if not (is_of_widgets and "null (reading 'kernel')" in error.message):
            problems.append(error.stack or str(error))

    context.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), refuse)
    page.on("pageerror", note)
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    page.on("dialog", lambda dialog: (problems.append(f"dialog {dialog.type}"), dialog.dismiss()))
    page.problems = problems
    yield page
    context.close()


@contextlib.contextmanager
def checked(page):
    yield
    found, page.problems[:] = list(page.problems), []
    assert found == []


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as page, checked(page):
        yield page


@pytest.fixture
def lab(server, chromium):
    """A tab of its own, with nothing open yet."""
    with watched_page(chromium) as page:
        lab = Lab(server, page)
        with checked(page):
            yield lab
        lab.stop_kernel()


@pytest.fixture(scope="session")
def open_notebook(server, chromium):
    with watched_page(chromium) as page:
        lab = Lab(server, page)
        lab.new_notebook()
        yield lab


@pytest.fixture(scope="session", params=["Light", "Dark"])
def theme(request, open_notebook):
    open_notebook.use_theme(request.param)
    return request.param


@pytest.fixture
def any_theme(open_notebook):
    """An empty notebook. Tests share its kernel, which has only the variables of `SETUP`."""
    open_notebook.run(RESET + SETUP)
    open_notebook.clear()
    with checked(open_notebook.page):
        yield open_notebook


@pytest.fixture
def notebook(theme, any_theme):
    """The same in each theme, for what depends on colours."""
    return any_theme


@pytest.fixture
def notebook_7(server, chromium):
    with watched_page(chromium) as page:
        tab = Notebook7(server, page)
        with checked(page):
            tab.new_notebook()
            tab.run(SETUP)
            yield tab
            # It logs errors of its own while it starts.
            found = page.problems
            found[:] = [
                each for each in found if "nbnet" in each or "/static/notebook/" not in each
            ]
        tab.stop_kernel()
