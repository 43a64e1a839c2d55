"""The debugger's speed and memory: `python benchmarks/debugger.py [part ...]`.

The parts are `recording`, `mistake`, `reruns`, `large`, `live`, `screen` and `gpt2`. `reruns` runs
a cell in a real kernel. `screen` and `gpt2` drive real JupyterLab in Chromium, as the browser tests
do; `gpt2` downloads its model.
"""

import contextlib
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

MODELS = """
import nbnet as mx
from nbnet import autograd, debug, gluon, nd, sym
from nbnet.gluon.model_zoo import vision

def trainer_of(net, *shape):
    net.initialize(mx.init.Xavier())
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})
    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    x, y = nd.random.normal(shape=shape), nd.arange(shape[0]) % 10

    def step():
        with autograd.record():
            loss = loss_of(net(x), y)
        loss.backward()
        trainer.step(shape[0])

    step()
    nd.waitall()
    return step

def residual_symbol(operators):
    x = sym.var("data")
    for _ in range(operators // 4):
        x = x + sym.tanh(sym.FullyConnected(x, num_hidden=8)) * 0.1
    return x
"""

FINE_TUNING = """
import time
net = gluon.model_zoo.text.from_pretrained("distilbert/distilgpt2")
trainer = gluon.Trainer(net.collect_params(), "adamw", {"learning_rate": 5e-5})
loss_of, tokens = gluon.loss.SoftmaxCrossEntropyLoss(), nd.random.randint(0, 50257, (4, 65))
"""
RECORDED_FINE_TUNING = """
with debug.record() as run:
    with autograd.record():
        loss = loss_of(net(tokens[:, :-1]), tokens[:, 1:])
    loss.backward()
    trainer.step(4)
ended = time.time()
run
"""
KEPT_GRADIENTS = """
blocks = {step.block for step in run.steps if step.phase == "backward"} - {""}
kept = 0
for block in blocks:
    try:
        kept += run[block].grad is not None
    except mx.MXNetError:
        pass
print(kept, "of", len(blocks))
"""

# From the click on Run to the frame after the one that has the graph.
TIME_TO_SCREEN = """async () => {
    const cell = jupyterapp.shell.currentWidget.content.activeCell.node;
    const started = performance.now();
    jupyterapp.commands.execute("notebook:run-cell");
    const frame = () => new Promise(requestAnimationFrame);
    while (!cell.querySelector(".nbnet-viewer")?.shadowRoot.querySelector(".row")) await frame();
    await frame();
    return performance.now() - started;
}"""

# From a key press to the end of the paint that shows the new step.
TIME_TO_STEP = """async (root, count) => {
    const times = [], position = () => root.querySelector(".position").textContent;
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    while (times.length < count) {
        await painted();
        const before = position(), started = performance.now();
        root.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        do await painted(); while (position() === before);
        times.push(performance.now() - started);
    }
    return times;
}"""


def report(what: str, figure: str) -> None:
    print(f"{what:62} {figure}", flush=True)


def seconds(function: Callable[[], Any]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def models(*wanted: str) -> list[Any]:
    names: dict[str, Any] = {}
    exec(MODELS, names)
    return [names[each] for each in wanted]


def mistake() -> None:
    debug, vision, trainer_of = models("debug", "vision", "trainer_of")

    def megabytes() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    step = trainer_of(vision.resnet18_v1(classes=10), 4, 3, 32, 32)
    before = megabytes()
    with debug.record() as run:
        took = seconds(lambda: [step() for _ in range(1000)])
    kept = run._recorder.album.spent / 2**20
    report(
        "1,000 ResNet-18 steps recorded (4×3×32×32)",
        f"+{megabytes() - before:,.0f} MiB resident, {kept:,.0f} MiB of snapshots, {took:.0f} s",
    )


def reruns() -> None:
    import psutil
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=str(ROOT))
    client.session.metadata = {"cellId": "one"}  # as a notebook sends

    def megabytes_after(code: str) -> float:
        reply = client.execute_interactive(code, output_hook=lambda message: None)["content"]
        assert reply["status"] == "ok", reply
        return psutil.Process(manager.provisioner.pid).memory_info().rss / 2**20

    try:
        model = "step = trainer_of(vision.resnet18_v1(classes=10), 32, 3, 32, 32)"
        before = megabytes_after(MODELS + model)
        cell = "with debug.record() as run:\n    step()\nrun"
        sizes = [megabytes_after(cell) - before for _ in range(30)]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    report(
        "A cell that shows a ResNet-18 recording, run 30 times",
        ", ".join(f"+{sizes[count - 1]:,.0f} MiB after {count}" for count in (1, 5, 10, 20, 30)),
    )


def large() -> None:
    debug, gluon, trainer_of = models("debug", "gluon", "trainer_of")
    net = gluon.nn.Sequential()
    net.add(*(gluon.nn.Dense(2048, "relu") for _ in range(20)))
    step = trainer_of(net, 8, 2048)
    with debug.record() as run:
        step()
    step()  # overwrites all that the recording had borrowed
    writes = [each for step in run.steps for each in step.writes if each.req != "null"]
    gradients = [each._tensor for each in writes if each.is_gradient]
    kept = sum(each.missing is None for each in gradients)
    report("A recorded step of a 336 MB model", f"{kept} of {len(gradients)} gradients kept")


def live() -> None:
    debug, gluon, trainer_of = models("debug", "gluon", "trainer_of")
    net = gluon.nn.Sequential()
    net.add(gluon.nn.Dense(32, "relu"), gluon.nn.Dense(10))
    step = trainer_of(net, 8, 16)

    def timed(count: int) -> float:
        def train() -> None:
            for _ in range(count):
                step()

        return min(seconds(lambda: debug.start(train, break_when="nonfinite")) for _ in range(3))

    few, many = timed(20), timed(160)
    report(
        "A live run of a small MLP, 20 and 160 iterations",
        f"{few:.2f} s and {many:.2f} s: {many / few:.1f} times as long",
    )


def recording() -> None:
    debug, nd, vision, trainer_of = models("debug", "nd", "vision", "trainer_of")
    for shape in (32, 3, 32, 32), (8, 3, 224, 224):
        step = trainer_of(vision.resnet18_v1(classes=10), *shape)

        def plain(step: Any = step) -> None:
            step()
            nd.waitall()

        def recorded(step: Any = step) -> None:
            with debug.record():
                step()

        with debug.record(snapshot_bytes=0):  # compiles what only a recording needs
            step()
        first = seconds(recorded)
        pairs = [(seconds(plain), seconds(recorded)) for _ in range(7)]
        bare, watched = map(statistics.median, zip(*pairs, strict=True))
        report(
            f"Recording an imperative ResNet-18 step ({'×'.join(map(str, shape))})",
            f"{watched * 1000:,.0f} ms against {bare * 1000:,.0f} ms: {watched / bare:.1f} times "
            f"({first / bare:.1f} the first time)",
        )


@contextlib.contextmanager
def notebook() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    from tests.browser.jupyter import Lab, Server, launch_chromium

    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        server = Server(Path(home))
        try:
            server.wait_until_up()
            page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 1100})
            page.set_default_timeout(300_000)
            lab = Lab(server, page)
            lab.new_notebook()
            lab.run(MODELS)
            yield lab
        finally:
            server.stop()


def screen() -> None:
    with notebook() as lab:
        time_graphs(lab)
        time_steps(lab)


def gpt2() -> None:
    with notebook() as lab:
        lab.run(FINE_TUNING)
        delays = []
        for _ in range(3):
            lab.clear()
            lab.add_cell(RECORDED_FINE_TUNING)
            lab.page.evaluate(TIME_TO_SCREEN)
            shown = time.time()
            delays.append(shown - float(lab.run("print(ended)").inner_text()))
        figures = ", ".join(f"{each:.2f} s" for each in delays)
        report("A distilgpt2 step (4×64, AdamW) on screen, from its end", figures)
        report("Its blocks' gradients that were kept", lab.run(KEPT_GRADIENTS).inner_text().strip())


def time_graphs(lab: Any) -> None:
    lab.run("resnet, long = vision.resnet50_v1(), residual_symbol(5000)")
    for what, code in [
        ("ResNet-50 on screen", "debug.show(resnet, data=(1, 3, 224, 224))"),
        ("5,000 operators on screen", "debug.show(long, data=(1, 8))"),
    ]:
        times = []
        for _ in range(4):
            lab.clear()
            lab.add_cell(code)
            times.append(lab.page.evaluate(TIME_TO_SCREEN))
        report(
            what, f"{times[0]:,.0f} ms the first time, then {statistics.median(times[1:]):,.0f} ms"
        )


def time_steps(lab: Any) -> None:
    tools = lab.page.context.new_cdp_session(lab.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def page_cpu_seconds() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    lab.run("step = trainer_of(resnet, 2, 3, 64, 64)")
    lab.run("executor = long.simple_bind(mx.cpu(), data=(1, 8))")
    lab.run("def long_step(): executor.forward(True); executor.backward()")
    recorded = "with debug.record() as run:\n    {}\nrun.goto({})"
    for what, code, mode in [
        ("A replay step of ResNet-50", recorded.format("step()", 160), "Replay"),
        ("A replay step of 5,000 operators", recorded.format("long_step()", 4980), "Replay"),
        ("A live step of ResNet-50", "dbg = debug.start(step).goto(160); dbg", "Live"),
        ("A live step of 5,000 operators", "dbg = debug.start(long_step).goto(4980); dbg", "Live"),
    ]:
        lab.clear()
        viewer = lab.run(code).locator(".debugger")
        viewer.locator(".mode", has_text=mode).wait_for()
        viewer.locator(".heat:not(.waiting)").wait_for()
        before = page_cpu_seconds()
        times = sorted(viewer.evaluate(TIME_TO_STEP, 40))
        cpu = (page_cpu_seconds() - before) / 40
        spread = f"median {times[20]:.0f} ms, 95th percentile {times[37]:.0f} ms"
        report(f"{what}, painted", f"{spread}; {cpu * 1000:.0f} ms of the page's CPU time")


if __name__ == "__main__":
    parts = {
        each.__name__: each for each in (recording, mistake, reruns, large, live, screen, gpt2)
    }
    if len(sys.argv) == 2:
        parts[sys.argv[1]]()
    else:  # each in a process of its own, as one's memory would flatter the next
        for part in sys.argv[1:] or parts:
            subprocess.run([sys.executable, __file__, part], check=True)
