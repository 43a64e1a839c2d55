"""Ctrl-C and the end of a script are safe at any moment."""

import concurrent.futures
import itertools
import sys

import pytest

from nbnet import autograd
from tests.support import run_script

TRAINING = """
    import os, random, signal, threading, time
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have turned it off
    nn = mx.gluon.nn
    mx.random.seed(0)

    @mx.operator.define
    def halve(x):
        return x / 2

    halve.gradient(lambda g, x, y: g / 2)
    net = nn.HybridSequential()
    net.add(nn.Dense(256, "tanh"), nn.BatchNorm(), nn.Dense(256, "tanh"))
    if CUSTOM:
        net.add(nn.HybridLambda(lambda F, x: halve(x)))
    net.add(nn.Dense(1))
    net.initialize()
    net.hybridize(HYBRID)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.5})
    x = mx.nd.random.normal(shape=(256, 256))

    def step():
        with mx.autograd.record():
            loss = (net(x) - x[:, :1]).square().mean()
        loss.backward()
        trainer.step(1)
        return loss

    first = step().asscalar()
    random.seed(0)
    for _ in range(ROUNDS):
        try:
            delay = random.uniform(0.02, 0.1)
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
            while True:
                step()
        except KeyboardInterrupt:
            pass
        assert not mx.autograd.is_recording()
        assert np.isfinite(step().asscalar())
    mx.nd.waitall()
    print(step().asscalar() < first)
"""


@pytest.mark.parametrize("rounds", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("custom", [False, True])
def test_training_goes_on_after_ctrl_c(custom, hybrid, rounds, tmp_path):
    settings = f"\n    CUSTOM, HYBRID, ROUNDS = {custom}, {hybrid}, {rounds}"
    assert run_script(settings + TRAINING, tmp_path)[0].strip() == "True"


STATES_AND_UNREAD_RESULTS = """
    class Count(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            for state in aux:
                state += 1
            self.assign(out_data[0], req[0], in_data[0])

    @mx.operator.register("count")
    class CountProp(mx.operator.CustomOpProp):
        def list_auxiliary_states(self):
            return ["a", "b", "c"]

        def infer_shape(self, in_shape):
            return in_shape, in_shape, [[600, 600]] * 3

        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Count()

    states, x = [mx.nd.zeros((600, 600)) for _ in range(3)], mx.nd.ones((600, 600))
    unread = [mx.nd.Custom(x, *states, op_type="count") for _ in range(10)]
    unread += [mx.nd.dot(each, x) for each in unread[:4]]
"""


@pytest.mark.parametrize("runs", [2, pytest.param(100, marks=pytest.mark.slow)])
def test_scripts_with_unread_results_exit_silently(runs, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("run") for _ in range(runs + 1)]
    run_script(STATES_AND_UNREAD_RESULTS, folders.pop())  # this one may say that it compiles
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda each: run_script(STATES_AND_UNREAD_RESULTS, each), folders))
    assert outputs == [("", "")] * runs


def interrupt_at_call(number):
    """A trace function. Python delivers a signal as a function begins."""
    calls = itertools.count()

    def trace(frame, event, argument):
        if next(calls) == number:
            raise KeyboardInterrupt

    return trace


def test_ctrl_c_on_the_way_into_record_leaves_recording_off():
    tracer = sys.gettrace()
    for number in itertools.count():
        sys.settrace(interrupt_at_call(number))
        try:
            with autograd.record():
                sys.settrace(tracer)
            break
        except KeyboardInterrupt:
            sys.settrace(tracer)
            assert not autograd.is_recording() and not autograd.is_training()
    assert number > 1


def test_stopping_the_pool_releases_no_lock_that_is_free(tmp_path, monkeypatch):
    """Python 3.15 aborts on that."""
    monkeypatch.setenv("NBNET_NUM_THREADS", "2")
    script = """
        import ctypes
        from nbnet._core.backends.cpu.native import pool

        (mx.nd.ones((900, 900)) * 3).wait_to_read()
        pool.pool()._stop()
        pool.pool()._stop()
        alarm = ctypes.c_void_p(int(pool.pool().state[pool.SEATS + pool.LINE + pool.ALARM]))
        print("was free" if ctypes.pythonapi.PyThread_acquire_lock(alarm, 0) else "is held")
    """
    assert run_script(script, tmp_path)[0] == "is held\n"
