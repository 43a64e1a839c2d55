"""Whatever happens to a rank, the job ends, says which rank it was, and leaves no process."""

import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

import nbnet as mx
from nbnet import distributed, gluon
from tests.distributed import jobs

ROOT = str(Path(__file__).parents[2])


def raising():
    raise KeyError("no such sample")


def killed():
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[600]).start()
    os.kill(os.getpid(), signal.SIGKILL)


def gone(survivors):
    """A process that has been killed takes a moment to end."""
    deadline = time.monotonic() + 30
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not survivors()


def failure_of(survivors, *job, **options):
    with pytest.raises(distributed.RankError) as caught:
        distributed.run(*job, progress=False, **options)
    assert gone(survivors)
    return caught.value.rank, str(caught.value)


def test_a_rank_that_raises(survivors):
    rank, text = failure_of(survivors, jobs.until, 3, raising)
    assert rank == 1 and re.search(
        r"(?s)Rank 1 raised.*in raising.*KeyError: 'no such sample'", text
    )


def test_a_rank_that_is_killed(survivors):
    rank, text = failure_of(survivors, jobs.until, 3, killed)
    assert rank == 1 and "Rank 1 was killed by signal 9" in text


def test_a_rank_that_returns_early(survivors):
    rank, text = failure_of(survivors, jobs.until, 3, int, 0)
    assert rank == 0 and "Rank 0 finished while rank 1 was still training" in text


@pytest.mark.slow
def test_a_rank_that_is_stuck(survivors, monkeypatch):
    monkeypatch.setenv("NBNET_RANK_TIMEOUT", "15")
    rank, text = failure_of(survivors, jobs.until, 3, lambda: time.sleep(600), 2, workers=4)
    assert rank == 2 and "Rank 2 kept the others waiting for 15 s" in text


def test_ranks_whose_shapes_differ_are_told_at_the_start():
    def attempts():
        said = []
        for settings in ({"in_units": 2 + distributed.rank()}, {}):
            layer = gluon.nn.Dense(4, prefix="layer_", **settings)
            layer.initialize()
            try:
                gluon.Trainer(layer.collect_params(), "sgd", kvstore="dist_sync")
                layer(mx.nd.ones((1, 2 + distributed.rank())))
            except mx.ShapeError as error:
                said.append(str(error))
        return said

    for said in distributed.run(attempts, progress=False):
        assert len(said) == 2
        for text in said:
            assert (
                "rank 0: `layer_weight` (4, 2)" in text and "rank 1: `layer_weight` (4, 3)" in text
            )


def test_output_progress_and_cores(capsys, survivors):
    class Local(gluon.nn.Dense):
        """A class that no rank can import."""

    def job(greeting):
        print(greeting, distributed.rank(), end="")
        jobs.plainly("dist_sync")
        return Local(distributed.size()), os.environ["NBNET_NUM_THREADS"]

    results = distributed.run(job, "größe", threads=3)
    assert [(type(layer), layer._units, threads) for layer, threads in results] == [
        (Local, 2, "3")
    ] * 2
    shown = capsys.readouterr()
    assert sorted(shown.out.splitlines()) == ["[0] größe 0", "[1] größe 1"]
    assert "2 ranks: 10 steps" in shown.err and not survivors()


def test_what_cannot_be_run_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be copied"):
        distributed.run(lambda: lock)
    with pytest.raises(ValueError, match="workers"):
        distributed.run(int, workers=0)


def start(source, folder, launcher=(), python_options=()):
    script = folder / "script.py"
    script.write_text(
        "import nbnet as mx\nfrom tests.distributed import jobs\n" + textwrap.dedent(source)
    )
    environment = {**os.environ, "PYTHONPATH": ROOT, "UCX_TLS": "self,sm"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(
        [*launcher, sys.executable, *python_options, script], env=environment, text=True, **streams
    )


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_ranks_end_with_their_launcher(survivors, tmp_path, ending, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = """
        import signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout.reconfigure(line_buffering=True)
        mx.distributed.run(lambda: print("started") or time.sleep(600), progress=False)
    """
    with start(source, tmp_path) as launcher:
        assert "started" in launcher.stdout.readline()
        launcher.send_signal(ending)
        launcher.communicate(timeout=60)
    assert gone(survivors)


# ---- Under mpiexec


def under_mpiexec(source, folder, survivors, *python_options, placing=()):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    launcher = [shutil.which("mpiexec", path=path), "-localhost", "127.0.0.1", *placing, "-n", "2"]
    with start(source, folder, launcher, python_options) as job:
        try:
            said = job.communicate(timeout=120)[0]
        finally:
            job.terminate()
    assert gone(survivors)
    return job.returncode, said


def test_mpiexec(tmp_path, survivors):
    source = (
        "print(f'sum {sum(each.sum() for each in jobs.plainly(\"dist_sync\")):.3f}\\n', end='')"
    )
    status, said = under_mpiexec(source, tmp_path, survivors)
    assert status == 0, said
    assert said.count(f"sum {sum(each.sum() for each in jobs.plainly('local')):.3f}") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "report"),
    [
        ("1 / 0", r"(?s)Rank 1 of 2 failed.*script.py.*ZeroDivisionError"),
        ("None", "Rank 1 finished while rank 0 was still training"),
        ("__import__('sys').exit(3)", "Rank 1 finished while rank 0 was still training"),
        ("__import__('signal').raise_signal(9)", r"(?s)rank 1 is process (\d+) .*PID \1 "),
    ],
)
def test_faults_under_mpiexec(tmp_path, survivors, action, report):
    status, said = under_mpiexec(f"jobs.until(3, lambda: {action})", tmp_path, survivors)
    assert status != 0 and re.search(report, said), said


def before_joining(action):
    joining = "print('size', mx.kv.create('dist_sync').num_workers)"
    return f"import os, time\nif os.environ['PMI_RANK'] == '1': {action}\n{joining}"


@pytest.mark.slow
@pytest.mark.parametrize("action", ["1 / 0", "os._exit(0)"])
def test_a_rank_that_exits_before_joining(tmp_path, survivors, action):
    pytest.importorskip("psutil")
    status, said = under_mpiexec(before_joining(action), tmp_path, survivors)
    assert status != 0 and "Rank 1 exited before it joined the job" in said, said


@pytest.mark.slow
def test_a_rank_that_joins_late_is_waited_for(tmp_path, survivors):
    status, said = under_mpiexec(before_joining("time.sleep(4)"), tmp_path, survivors)
    assert status == 0 and said.count("size") == 2, said


@pytest.mark.slow
def test_a_rank_that_is_stuck_before_joining(tmp_path, survivors, monkeypatch):
    monkeypatch.setenv("NBNET_RANK_TIMEOUT", "3")
    status, said = under_mpiexec(before_joining("time.sleep(600)"), tmp_path, survivors)
    assert status != 0 and "wait_for_every_rank" in said, said


@pytest.mark.slow
def test_the_module_joins_before_the_script_starts(tmp_path, survivors):
    module = ("-m", "nbnet.distributed")
    (tmp_path / "beside.py").write_text("WORD = 'found'")
    source = "import beside, sys\nprint(f'{beside.WORD} {__name__} {len(sys.argv)}\\n', end='')"
    status, said = under_mpiexec(source, tmp_path, survivors, *module)
    assert status == 0 and said.count("found __main__ 1") == 2, said
    # Each rank gets a launcher of its own, as it would on two machines.
    apart = ("-launcher", "fork", "-hosts", "127.0.0.1,localhost", "-ppn", "1")
    source = before_joining("1 / 0") + "\nmx.distributed.barrier()"
    status, said = under_mpiexec(source, tmp_path, survivors, *module, placing=apart)
    assert status != 0 and re.search("(?s)Rank 1 of 2 failed.*ZeroDivisionError", said), said


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_rank_that_another_mpi_started_does_not_train_alone(variable):
    command = [sys.executable, "-c", "import nbnet; nbnet.kv.create('dist_sync')"]
    environment = {**os.environ, variable: "4", "UCX_TLS": "self,sm"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode and f"{variable} shows that several ranks" in done.stderr
