"""Files that MXNet wrote load and give its results, and are written again byte for byte."""

from pathlib import Path

import numpy as np

import nbnet as mx
from tests.recorded.recordings import array, assert_close, for_each, model_files, with_tuples

FILES = model_files()


def check_output(case, output):
    assert_close(output, case.arrays["output"], tolerance=5e-4)


def check_training(case, before, after):
    """How far the parameters moved is a stricter test than where they ended."""
    wanted = case.group("trained/")
    assert sorted(after) == sorted(wanted)
    for name, values in wanted.items():
        assert_close(after[name] - before[name], values - before[name], 5e-3, 2e-6, name)


def batches(case):
    pairs = zip(case.arrays["train_x"], case.arrays["train_y"], strict=True)
    return [(array(x), array(y)) for x, y in pairs]


def imported(case):
    files = case.path("-symbol.json"), case.path("-0000.params")
    return mx.gluon.SymbolBlock.imports(files[0], ["data"], files[1])


def loaded_module(case, shape, for_training):
    module = mx.mod.Module.load(case.path(), 0, label_names=case.label_names)
    labels = case.label_names and [(case.label_names[0], shape[:1])]
    module.bind([("data", shape)], labels, for_training=for_training)
    return module


@for_each(FILES, "symbol_block")
def test_a_model_runs_in_gluon(case):
    check_output(case, imported(case)(array(case.arrays["input"])))


@for_each(FILES, "gluon_training")
def test_a_model_trains_in_gluon(case):
    net, loss = imported(case), mx.gluon.loss.SoftmaxCrossEntropyLoss()

    def values():
        return {name: each.data().asnumpy() for name, each in net.collect_params().items()}

    before = values()
    trainer = mx.gluon.Trainer(net.collect_params(), case.optimizer, dict(case.optimizer_params))
    for x, y in batches(case):
        with mx.autograd.record():
            losses = loss(net(x), y)
        losses.backward()
        trainer.step(len(x))
    check_training(case, before, values())


@for_each(FILES, "module")
def test_a_model_runs_in_a_module(case):
    x = array(case.arrays["input"])
    module = loaded_module(case, x.shape, for_training=False)
    module.forward(mx.io.DataBatch([x]), is_train=False)
    check_output(case, module.get_outputs()[0])


@for_each(FILES, "module_training")
def test_a_model_trains_in_a_module(case):
    module = loaded_module(case, case.arrays["train_x"].shape[1:], for_training=True)
    module.init_optimizer(optimizer=case.optimizer, optimizer_params=dict(case.optimizer_params))

    def values():
        return {name: x.asnumpy() for group in module.get_params() for name, x in group.items()}

    before = values()
    for x, y in batches(case):
        module.forward_backward(mx.io.DataBatch([x], [y]))
        module.update()
    check_training(case, before, values())


@for_each(FILES, "load_parameters")
def test_parameters_load_into_blocks(case):
    net = mx.gluon.nn.HybridSequential()
    net.add(*(getattr(mx.gluon.nn, name)(**with_tuples(given)) for name, given in case.layers))
    net.load_parameters(case.path(".params"))
    check_output(case, net(array(case.arrays["input"])))
    net.hybridize()
    check_output(case, net(array(case.arrays["input"])))


@for_each(FILES, "load")
def test_arrays_load(case):
    with mx.np_shape(case.np_shape):
        loaded = mx.nd.load(case.path(".params"))
    assert list(loaded) == case.names if case.names else type(loaded) is list
    arrays = list(loaded.values()) if case.names else loaded
    assert [each.stype for each in arrays] == case.stypes
    for index, found in enumerate(arrays):
        assert_close(found, case.arrays[f"dense{index}"], 0, 0)
        for part, wanted in case.group(f"part{index}/").items():
            assert_close(getattr(found, part), wanted, 0, 0, part)


@for_each(FILES, "save")
def test_arrays_are_saved_byte_for_byte(case, tmp_path):
    with mx.np_shape(case.np_shape):
        mx.nd.save(tmp_path / "copy", mx.nd.load(case.path(".params")))
    assert (tmp_path / "copy").read_bytes() == Path(case.path(".params")).read_bytes()


def records(case):
    """Headers and payloads, fetched by key from last to first."""
    reader = mx.recordio.MXIndexedRecordIO(case.path(".idx"), case.path(".rec"), "r")
    assert reader.keys == case.keys
    return [mx.recordio.unpack(reader.read_idx(key)) for key in case.keys[::-1]][::-1]


@for_each(FILES, "read_records")
def test_records_are_read_by_key_and_in_sequence(case):
    stream = mx.recordio.MXRecordIO(case.path(".rec"), "r")
    for index, (header, payload) in enumerate(records(case)):
        assert header.id == case.keys[index]
        assert_close(np.float32(header.label), case.arrays[f"label{index}"], 0, 0)
        assert payload == case.arrays[f"payload{index}"].tobytes()
        assert mx.recordio.unpack(stream.read())[1] == payload
    assert stream.read() is None


@for_each(FILES, "write_records")
def test_records_are_written_byte_for_byte(case, tmp_path):
    writer = mx.recordio.MXIndexedRecordIO(tmp_path / "copy.idx", tmp_path / "copy.rec", "w")
    for key, label, payload in zip(
        case.keys, case.series("label"), case.series("payload"), strict=True
    ):
        header = mx.recordio.IRHeader(0, label.tolist(), key, 0)
        writer.write_idx(key, mx.recordio.pack(header, payload.tobytes()))
    writer.close()
    for suffix in (".rec", ".idx"):
        assert (tmp_path / f"copy{suffix}").read_bytes() == Path(case.path(suffix)).read_bytes()


@for_each(FILES, "decode_images")
def test_images_decode(case):
    for (_, payload), wanted in zip(records(case), case.arrays["images"], strict=True):
        assert_close(mx.image.imdecode(payload), wanted)


@for_each(FILES, "image_iterator")
def test_images_come_in_batches(case):
    images = case.arrays["images"].transpose(0, 3, 1, 2).astype("float32")
    source = mx.io.ImageRecordIter(
        path_imgrec=case.path(".rec"), data_shape=images.shape[1:], batch_size=len(images) // 2
    )
    found = [(batch.data[0].asnumpy(), batch.label[0].asnumpy()) for batch in source]
    assert_close(np.concatenate([x for x, _ in found]), images)
    assert_close(np.concatenate([y for _, y in found]), np.stack(case.series("label")))
