"""Writes the files in `first_release/`. Run it there, with commit 80b2ee5 on `PYTHONPATH`."""

import numpy as np

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.gluon import nn
from nbnet.gluon.contrib import estimator

RECORDS = [b"", b"text", (0xCED7230A).to_bytes(4, "little") * 3]  # the last holds the format's mark
PICTURE = np.arange(48, dtype="uint8").reshape(4, 4, 3)


def pictures():
    return nd.sin(nd.arange(216)).reshape(2, 3, 6, 6)


class Classic(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.features = nn.HybridSequential()
        self.features.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
        self.lstm, self.head = gluon.rnn.LSTM(3, input_size=4), nn.Dense(2)

    def hybrid_forward(self, F, x):
        steps = self.lstm(self.features(x).reshape((0, 0, -1)).transpose((2, 0, 1)))
        _, total = F.contrib.foreach(lambda row, sum: (row, sum * 0.5 + row), steps, steps.sum(0))
        return F.softmax(self.head(total))


class NumPy(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(3, flatten=False)

    def hybrid_forward(self, F, x):
        h = F.np.tanh(self.dense(x[:, 1:, ::2]))
        return F.np.einsum("abcd,abed->ace", h, F.npx.softmax(h)).mean(axis=1) / 2


def fit(folder, epochs, labels):
    """Keeps the checkpoint with the least error."""
    net = nn.Dense(1, in_units=1)
    net.initialize("zeros")
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
    model = estimator.Estimator(net, gluon.loss.L2Loss(), mx.metric.MAE(), trainer=trainer)
    keeper = estimator.CheckpointHandler(
        folder, "fit", model.train_metrics[0], save_best=True, resume_from_checkpoint=True
    )
    samples = gluon.data.ArrayDataset(nd.ones((2, 1)), nd.full((2, 1), labels))
    model.fit(gluon.data.DataLoader(samples, 2), epochs=epochs, event_handlers=keeper)
    return model


def save_trace(path):
    x = nd.ones(3)
    x.attach_grad()
    with debug.record() as run:
        with autograd.record():
            y = x.exp()
        y.backward()
    run.save(path)


def write_models():
    classic, numpy = Classic(), NumPy()
    classic.initialize(mx.init.Xavier())
    with autograd.record():  # which moves BatchNorm's statistics
        classic(pictures())
    classic.features.hybridize()
    outputs = {"classic": classic(pictures())}
    classic.save("block")
    for name, backend in ("classic", None), ("partitioned", "default"):
        classic.hybridize(backend=backend)
        classic(pictures())
        classic.export(name)
    mx.npx.set_np()
    numpy.initialize(mx.init.Xavier())
    numpy.hybridize()
    outputs["numpy"] = numpy(pictures().as_np_ndarray()).as_nd_ndarray()
    numpy.export("numpy")
    mx.npx.reset_np()
    nd.save("outputs.params", outputs)


def arrays():
    kinds = "float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"
    dense = {kind: nd.array(np.eye(2, 3), dtype=kind) for kind in kinds}
    return dense | {kind: dense["float32"].tostype(kind) for kind in ("csr", "row_sparse")}


def write_records():
    records = mx.recordio.MXIndexedRecordIO("records.idx", "records.rec", "w")
    for key, record in enumerate(RECORDS):
        records.write_idx(key, record)
    header = mx.recordio.IRHeader(0, [1, 2.5], 7, 0)
    records.write_idx(9, mx.recordio.pack_img(header, PICTURE, 3, ".png"))
    records.close()


if __name__ == "__main__":
    mx.random.seed(0)
    write_models()
    write_records()
    nd.save("arrays.params", arrays())
    fit(".", 1, labels=1)
    save_trace("trace.json")
