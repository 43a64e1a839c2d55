"""A pretrained ResNet-18 on Fashion-MNIST: `python benchmarks/fine_tuning.py FOLDER`.

FOLDER has the four idx files. It needs nbnet[hub], and downloads the model.
"""

import sys
import time

import numpy as np

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet.gluon.model_zoo import vision

SIDE, BATCH, RATE = 32, 128, 0.003


def batches(folder, train, size):
    images, labels = gluon.data.vision.FashionMNIST(folder, train=train)[:]
    last = "discard" if train else "pad"
    return mx.io.NDArrayIter(images, labels, size, shuffle=train, last_batch_handle=last)


def prepared(net, images):
    grey = images.astype("float32").transpose((0, 3, 1, 2)) / 255
    grey = nd.contrib.BilinearResize2D(grey, height=SIDE, width=SIDE)
    mean, std = (
        nd.array(x).reshape((1, 3, 1, 1)) for x in (net.preprocess.mean, net.preprocess.std)
    )
    return (grey - mean) / std


def main(folder):
    mx.random.seed(0)
    np.random.seed(0)
    net = vision.from_pretrained("timm/resnet18.a1_in1k")
    net.output = gluon.nn.Dense(10)
    net.output.initialize()
    net.hybridize()
    steps = 60_000 // BATCH
    schedule = mx.lr_scheduler.CosineScheduler(steps, RATE, warmup_steps=steps // 20)
    trainer = gluon.Trainer(net.collect_params(), "adam", {"lr_scheduler": schedule})
    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    for batch in batches(folder, True, BATCH):
        x = prepared(net, *batch.data)
        with autograd.record():
            loss = loss_of(net(x), *batch.label)
        loss.backward()
        trainer.step(BATCH)
    metric = mx.metric.Accuracy()
    for batch in batches(folder, False, 500):
        metric.update(batch.label, [net(prepared(net, *batch.data))])
    print(f"{metric.get()[1]:.2%} of {metric.num_inst:,} test images after one epoch")
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
