"""What Modules do here that fails in MXNet, or is left undone."""

import numpy as np

import nbnet as mx
from tests.support import close, nd


def classifier(key=None):
    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc")
    return mx.sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]


def test_predictions_are_trimmed_and_joined_along_their_batch_axis():
    values = np.arange(15).reshape(5, 3)
    source = mx.io.PrefetchingIter(mx.io.NDArrayIter(values, batch_size=2, layout="TN"))
    output = mx.sym.identity(mx.sym.var("data"), attr={"__layout__": "TN"})
    module = mx.mod.Module(output, label_names=None)
    module.bind(source.provide_data, for_training=False)
    module.init_params()
    close(module.predict(source), values)
    assert source.batch_size == 2


def test_a_bucketing_checkpoint_can_hold_the_optimizer(tmp_path):
    def train(module, **options):
        source = mx.io.NDArrayIter(nd([[1], [2]]), nd([0, 1]), 2)
        module.fit(source, optimizer="adam", **options)
        return module.get_params()[0]["fc_weight"].asnumpy()

    first = mx.mod.BucketingModule(classifier, 1)
    save = mx.callback.module_checkpoint(first, tmp_path / "net", save_optimizer_states=True)
    expected = train(first, num_epoch=3, epoch_end_callback=save)
    second = mx.mod.BucketingModule.load(tmp_path / "net", 2, classifier, 1)
    second.bind(first.data_shapes, first.label_shapes)
    second.init_optimizer(optimizer="adam")
    second.load_optimizer_states(tmp_path / "net-0002.states")
    np.testing.assert_array_equal(train(second, begin_epoch=2, num_epoch=3), expected)


def test_feed_forward_takes_a_list_of_labels():
    model = mx.model.FeedForward(classifier()[0], num_epoch=5, learning_rate=1)
    model.fit(np.array([[-1], [1]]), [0, 1])
    assert model.predict(np.array([[-1], [1]])).argmax(1).tolist() == [0, 1]
