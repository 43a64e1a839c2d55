"""Write the files with which tests resume a training that MXNet began. Run it under MXNet.

python tools/record_mxnet_training.py tests/training/recorded
"""

import os
import sys

import mxnet as mx
import numpy as np

os.chdir(sys.argv[1])
x = mx.nd.array(np.linspace(-1, 1, 12).reshape(4, 3))


def settings():
    return {"learning_rate": 0.1, "lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.5)}


net = mx.gluon.nn.Dense(2, in_units=3)
net.initialize()
trainer = mx.gluon.Trainer(net.collect_params(), "adam", settings())
for step in range(4):
    if step == 2:
        net.save_parameters("gluon.params")
        trainer.save_states("gluon.states")
    with mx.autograd.record():
        loss = net(x).square()
    loss.backward()
    trainer.step(4)
net.save_parameters("gluon-end.params")

graph = mx.sym.SoftmaxOutput(
    mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2), name="softmax"
)
module, batches = mx.mod.Module(graph), mx.io.NDArrayIter(x, np.arange(4) % 2, 2)
saver = mx.callback.module_checkpoint(module, "module", 2, save_optimizer_states=True)
module.fit(batches, num_epoch=3, optimizer_params={"momentum": 0.9}, epoch_end_callback=saver)
module.save_params("module-end.params")
