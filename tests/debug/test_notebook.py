"""What a notebook shows of interrupts, curves and sparse arrays, without a browser."""

import re
import weakref
from xml.etree import ElementTree

import pytest
from IPython.core.interactiveshell import InteractiveShell

import nbnet as mx
from nbnet import debug, nd
from nbnet._frontend import display as _display
from nbnet.debug._diagnosis import diagnose
from nbnet.gluon import nn
from nbnet_ext._api import debug_cell, rich_bundle
from tests.debug import runs


@pytest.fixture
def shell(monkeypatch, tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.shown = []
    shell._showtraceback = lambda kind, error, lines: shell.shown.append("".join(lines))
    monkeypatch.setattr(_display, "_shell", lambda: shell)
    monkeypatch.setattr(_display, "in_notebook", lambda: True)
    monkeypatch.setattr(mx.MXNetError, "_render_traceback_", None, raising=False)
    yield shell
    shell.restore_sys_module_state()
    shell.cleanup()


def traceback_of(shell, code):
    assert isinstance(shell.run_cell(code).error_in_exec, KeyboardInterrupt)
    return re.sub(r"\x1b\[[\d;]*m", "", shell.shown[-1])


def interrupt(*args):
    raise KeyboardInterrupt


def test_an_interrupt_shows_the_users_frames_alone(shell):
    _display.join_notebook()
    shell.user_ns["net"] = net = nn.Sequential()
    net.register_forward_pre_hook(interrupt)
    text = traceback_of(shell, "for epoch in range(3):\n    net(epoch)")
    assert "----> 2     net(epoch)" in text and "raise KeyboardInterrupt" in text
    assert "_block.py" not in text
    shell.run_line_magic("xmode", "Verbose")
    assert "_block.py" in traceback_of(shell, "net(0)")


@pytest.mark.parametrize(
    ("module", "imports", "is_shown"),
    [("threading", "", False), ("tqdm", "", False), ("models", "from nbnet import nd", True)],
)
def test_a_library_that_nbnet_called_shows_only_if_it_uses_nbnet(shell, module, imports, is_shown):
    _display.join_notebook()
    library, source = {"__name__": module}, "def in_library(*args): raise KeyboardInterrupt"
    exec(compile(f"{imports}\n{source}", f"/site-packages/{module}.py", "exec"), library)
    shell.user_ns.update(net=nn.Sequential(), wait=library["in_library"])
    assert f"{module}.py" in traceback_of(shell, "wait()")
    text = traceback_of(shell, "net.register_forward_pre_hook(wait); net(0)")
    assert "net(0)" in text and (f"{module}.py" in text) == is_shown


def test_the_users_own_exception_handler_is_kept(shell):
    shell.set_custom_exc((ValueError,), lambda *args, **options: None)
    _display.join_notebook()
    assert shell.custom_exceptions == (ValueError,)


def test_an_interrupt_loses_no_point_of_a_plot(monkeypatch):
    plot = debug.LivePlot()
    with monkeypatch.context() as patch:
        patch.setattr(nd.NDArray, "asnumpy", interrupt)
        with pytest.raises(KeyboardInterrupt):
            plot.add(loss=nd.array([2]), accuracy=0.5)
    assert plot.curves == {"loss": [(1, 2)], "accuracy": [(1, 0.5)]}


@pytest.mark.parametrize("values", [(-1e308, 1e308), (0, 5e-324), (1.7e308, 1.7e308)])
def test_a_curve_may_reach_the_ends_of_float64(values, tmp_path):
    plot = debug.LivePlot()
    for value in values:
        plot.add(loss=value)
    plot.save(tmp_path / "plot.svg")
    points = ElementTree.parse(tmp_path / "plot.svg").find(".//{*}polyline").get("points")
    assert re.fullmatch(r"[\d.]+,[\d.]+ [\d.]+,[\d.]+", points)


def test_showing_a_sparse_array_does_not_make_it_dense():
    assert rich_bundle("array", nd.sparse.zeros("row_sparse", (10**7, 10**6))) == {}


def test_a_recorded_cell_has_its_own_number(shell, monkeypatch):
    monkeypatch.setattr("IPython.display.display", lambda run: None)
    shell.register_magic_function(
        lambda line, cell: debug_cell(shell, line, cell), "cell", "record"
    )
    for code in "from nbnet import nd", "x = 1", "%%record run\nnd.ones(2)":
        shell.run_cell(code, store_history=True).raise_error()
    file = shell.user_ns["run"].steps[0].source.file
    assert shell.compile.format_code_name(file) == ("Cell", "In[3]")


def test_timed_cells_keep_their_lines(shell, monkeypatch):
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    monkeypatch.setattr("IPython.display.display", lambda *args, **options: None)
    _display.join_notebook()
    made = "%%time\nfrom nbnet import gluon, nd\nnet = gluon.nn.Dense(2, in_units=3)"
    shell.run_cell(made, store_history=True).raise_error()
    used = "%%time\n\nnet.initialize()\nnet(nd.ones((1, 4)))"
    error = shell.run_cell(used, store_history=True).error_in_exec
    assert "Called at cell 2 line 4: net(nd.ones((1, 4)))" in str(error)
    assert "run_cell_magic" not in shell.shown[-1]
    assert "in_units=3, cell 1 line 3" in str(error)
    assert diagnose(error)["mended"][0][0]["parts"][:2] == [
        "net = gluon.nn.Dense(2, ",
        "in_units=4",
    ]


def test_running_a_cell_again_frees_the_run_that_it_showed(shell, monkeypatch):
    monkeypatch.setattr("nbnet_ext._widget.get_ipython", lambda: shell)
    monkeypatch.setattr("nbnet_ext._reruns.get_ipython", lambda: shell)
    shell.user_ns.update(debug=debug, nd=nd)
    code = "with debug.record() as run:\n    nd.ones(2) + 1\nrun._repr_mimebundle_()\nrun"
    for cell in ("first", "second", "second", "second"):
        shell.run_cell(code, store_history=True, cell_id=cell)
    assert list(shell.user_ns["Out"]) == [1, 4] and "_2" not in shell.user_ns


def test_an_overlay_lasts_until_its_cell_is_run_again(shell, monkeypatch):
    def watched():
        net = runs.mlp()
        return runs.watched(net, runs.trainer_of(net), *runs.batches(3))[0]

    def show(cell):
        shell.user_ns["overlay"] = first.overlay(watched())
        shell.run_cell("overlay._repr_mimebundle_(); overlay", store_history=True, cell_id=cell)
        return weakref.ref(shell.user_ns.pop("overlay"))

    monkeypatch.setattr(_display, "in_notebook", lambda: False)
    monkeypatch.setattr("nbnet_ext._widget.get_ipython", lambda: shell)
    monkeypatch.setattr("nbnet_ext._reruns.get_ipython", lambda: shell)
    first = watched()
    shown = [show(cell) for cell in ("first", "second", "second", "second")]
    for number in range(3):  # `_`, `__` and `___` hold the latest results
        shell.run_cell(str(number), store_history=True)
    assert [each() is not None for each in shown] == [True, False, False, True]


def test_the_viewers_files_can_be_joined_into_one_script():
    from nbnet_ext._assets import script

    joined = script("widget.js")
    names = re.findall(r"^(?:async )?(?:function|class|const|let) (\w+)", joined, re.M)
    names += re.findall(r", ([A-Z_]+) = ", joined)
    assert len(names) > 100 and sorted(names) == sorted(set(names))
