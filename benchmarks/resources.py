"""Start-up, memory, threads and mirroring: `python benchmarks/resources.py [NAME ...]`.

Each figure comes from a fresh interpreter. Peak memory is read as Linux reports it.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

STARTED = time.perf_counter()
import workloads_gluon as workloads  # noqa: E402

import nbnet  # noqa: E402

IMPORT_SECONDS = time.perf_counter() - STARTED  # with NumPy


def in_child(function, *arguments, **environment):
    """The result of `function(mx, *arguments)` in a new process."""
    command = [sys.executable, __file__, "--child", function.__name__, json.dumps(arguments)]
    done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def seconds(step, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def best_in_turns(*measures):
    """The least of three results of each, since the machine's speed drifts."""
    rounds = [[measure() for measure in measures] for _ in range(3)]
    return map(min, zip(*rounds, strict=True))


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _first_step(mx, hybrid):
    return IMPORT_SECONDS, IMPORT_SECONDS + seconds(lambda: workloads.lenet(mx, hybrid)())


def start():
    for hybrid in (0, 1):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (in_child(_first_step, hybrid, NBNET_CACHE_DIR=cache) for _ in range(2))
        print(
            f"lenet, hybrid={hybrid}: import {warm[0]:.2f} s; first step done after "
            f"{cold[1]:.1f} s on an empty cache, {warm[1]:.1f} s on a warm one"
        )


def _first_token(mx):
    def generate():
        net = mx.gluon.model_zoo.text.from_pretrained("distilbert/distilgpt2")
        net.generate([[32, 31312, 4952, 514, 703]], 1).asnumpy()

    return IMPORT_SECONDS + seconds(generate)


def token():
    """It downloads the model, which is not timed."""
    with tempfile.TemporaryDirectory() as cache:
        in_child(_first_token)
        cold, warm = (in_child(_first_token, NBNET_CACHE_DIR=cache) for _ in range(2))
    print(f"distilgpt2: first token after {cold:.1f} s on an empty cache, {warm:.1f} s if warm")


def _attending(mx, length):
    from nbnet._core.runtime.storage import pool

    arrays = [mx.np.random.normal(size=(1, 8, length, 64)) for _ in range(3)]
    for each in arrays:
        each.attach_grad()
    with mx.autograd.record():
        y = mx.npx.scaled_dot_product_attention(*arrays, causal=True)
    y.backward()
    mx.nd.waitall()
    return pool.peak_bytes / 2**20


def attention():
    short, long = (in_child(_attending, length) for length in (410, 4096))
    print(f"attention: {short:.1f} MB at 410 tokens, {long:.1f} at 4,096: {long / short:.1f} times")


def _steps(mx, name, batch, repeats):
    step = getattr(workloads, name)(mx, 1, batch)
    step()
    return seconds(step, repeats), peak_mb()


def _thousand_steps(mx, hybrid, varying):
    net, loss_of = workloads.lenet_model(mx), mx.gluon.loss.SoftmaxCrossEntropyLoss()
    net.initialize()
    net.hybridize(bool(hybrid))
    trainer, peaks = mx.gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9}), []
    for count in range(1, 1001):
        batch = 128 - count * 37 % 100 * varying
        with mx.autograd.record():
            loss = loss_of(net(mx.nd.ones((batch, 1, 28, 28))), mx.nd.zeros(batch))
        loss.backward()
        trainer.step(batch)
        loss.wait_to_read()
        peaks += [round(peak_mb())] * (count in (200, 1000))
    return peaks


def memory():
    for hybrid in (0, 1):
        for varying in (0, 1):
            early, late = in_child(_thousand_steps, hybrid, varying)
            print(f"lenet, {hybrid=}, {varying=}: {early} MB after 200 steps, {late} after 1,000")
    for name, batch in ("lenet", 128), ("resnet18_train", 16):
        small, large = best_in_turns(
            *(partial(in_child, _steps, name, batch * n, 3) for n in (1, 10))
        )
        print(
            f"{name}: {small[1]:.0f} MB; ten times the batch takes {large[0] / small[0]:.1f} "
            f"times as long and {large[1] / small[1]:.1f} times the memory"
        )


def _idle(mx):
    workloads.lenet(mx, 1)()
    time.sleep(0.2)
    before = time.process_time()
    time.sleep(1)
    return time.process_time() - before


def threads():
    def step_time(count):
        return in_child(_steps, "resnet18_train", 16, 9, OMP_NUM_THREADS=str(count))[0]

    one, two = best_in_turns(partial(step_time, 1), partial(step_time, 2))
    print(
        f"resnet18_train: {one * 1e3:.0f} ms on one thread, {two * 1e3:.0f} on two: {one / two:.2f}"
    )
    print(f"idle for a second: {in_child(_idle) * 1e3:.2f} ms of processor time")
    rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        print(f"beside two busy processes, two threads take {step_time(2) / two:.1f} times as long")
    finally:
        for rival in rivals:
            rival.kill()


def _chain(mx, mirror):
    from nbnet._core.runtime.storage import pool

    net = workloads._stack(mx, *(mx.gluon.nn.Dense(256, "tanh", in_units=256) for _ in range(100)))
    net.initialize(mx.init.Xavier())
    net.hybridize(mirror=mirror)
    x = mx.nd.random.normal(shape=(2048, 256))
    for parameter in net.collect_params().values():
        parameter.grad().asnumpy()  # which takes no room until it is touched
    mx.nd.waitall()
    before = pool.used_bytes()  # the parameters, their gradients and the input

    def step():
        with mx.autograd.record():
            y = net(x)
        y.backward()
        mx.nd.waitall()

    step()
    return seconds(step, 5), (pool.peak_bytes - before) / 2**20, peak_mb()


def mirror():
    plain, mirrored = best_in_turns(*(partial(in_child, _chain, each) for each in (False, True)))
    for name, (duration, activations, process) in ("plain", plain), ("mirrored", mirrored):
        print(f"{name}: {duration * 1e3:.0f} ms, activations {activations:.0f} of {process:.0f} MB")
    print(f"{plain[1] / mirrored[1]:.1f} times less memory, {mirrored[0] / plain[0]:.2f} the time")


if __name__ == "__main__" and sys.argv[1:2] == ["--child"]:
    print(json.dumps(globals()[sys.argv[2]](nbnet, *json.loads(sys.argv[3]))))
elif __name__ == "__main__":
    for each in sys.argv[1:] or ["start", "token", "attention", "memory", "threads", "mirror"]:
        globals()[each]()
