"""Ranks that a notebook starts."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_progress_tracebacks_and_the_network_lane(lab, page):
    lab.new_notebook()
    lab.run("""
        import nbnet as mx
        from nbnet import autograd, debug, distributed, gluon

        def train(fails):
            net = gluon.nn.Sequential()
            net.add(*(gluon.nn.Dense(1500, "relu", in_units=1500) for _ in range(3)))
            net.initialize()
            trainer = gluon.Trainer(net.collect_params(), "sgd", kvstore="dist_sync")
            for _ in range(3):
                with debug.record() as run:
                    with autograd.record():
                        loss = net(mx.nd.ones((64, 1500)))
                    loss.backward()
                    trainer.step(128)
                assert not (fails and distributed.rank() == 1), "as planned"
            run.save(f"rank{distributed.rank()}.html")
            print("saved")
            return distributed.rank()
    """)
    cell = lab.run("distributed.run(train, False)")
    for text in ("2 ranks: 3 steps", "[1] saved", "[0, 1]"):
        expect(cell).to_contain_text(text)
    cell = lab.run("distributed.run(train, True)", fails=True)
    for text in ("Rank 1 raised", '"cell 1", line 15', "assert not (fails"):
        expect(cell).to_contain_text(text)

    page.goto((lab.server.root / "rank0.html").as_uri())
    page.locator(".debugger").press("End")
    page.get_by_role("button", name="Whole run").click()
    expect(page.locator(".timeline")).to_contain_text("network")
    # Of bars that end on one pixel, only the first is drawn.
    page.locator(".timeline .bar", has_text="allreduce 1").dispatch_event("click")
    expect(page.locator(".inspector h3")).to_have_text("allreduce 1")
    expect(page.locator(".inspector")).to_contain_text("net[2].weight")
