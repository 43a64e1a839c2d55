"""Train models of the book *Dive into Deep Learning* with its own package, unpatched.

    pip install --no-deps --target /tmp/d2l d2l==1.0.3 pandas pytz tzdata
    PYTHONPATH=/tmp/d2l nbnet run tools/check_d2l.py /folder/of/fashion-mnist [check ...]

It also needs matplotlib and requests, and runs under MXNet as a plain script. Nothing is
downloaded: the pictures come from the folder, and the texts are made here.
"""

import itertools
import random
import sys
import time
from pathlib import Path

import matplotlib
import mxnet as mx
import numpy
from d2l import mxnet as d2l
from mxnet import autograd, gluon, init, np, npx
from mxnet.gluon import nn

matplotlib.use("Agg")
npx.set_np()

WORDS = {
    "subject": {"i": "je", "you": "tu", "we": "nous", "they": "ils"},
    "verb": {"see": "voir", "like": "aimer", "carry": "porter", "want": "vouloir"},
    "thing": {"bread": "pain", "water": "eau", "books": "livres", "apples": "pommes"},
}


def sentences(count):
    """Pairs of made-up English and French, word for word."""
    choices = list(itertools.product(*(each.items() for each in WORDS.values())))
    for words in random.Random(0).choices(choices, k=count):
        yield [" ".join(side) + "." for side in zip(*words, strict=True)]


class Pictures(d2l.FashionMNIST):
    def __init__(self, batch_size, count):
        d2l.DataModule.__init__(self, num_workers=2)
        self.batch_size = batch_size
        steps = gluon.data.vision.transforms
        transform = steps.Compose([steps.Resize((28, 28)), steps.ToTensor()])
        self.train, self.val = (
            gluon.data.vision.FashionMNIST(FOLDER, train).take(size).transform_first(transform)
            for train, size in ((True, count), (False, 4 * batch_size))
        )


class Text(d2l.TimeMachine):
    def _download(self):
        return " ".join(english for english, _ in sentences(400))


class Translations(d2l.MTFraEng):
    def _download(self):
        return "\n".join(map("\t".join, sentences(640)))


def fit(model, data, epochs, **options):
    """The loss of each step of the book's Trainer, which also draws its curves."""
    losses, step = [], model.training_step

    def noting(batch):
        losses.append(step(batch))
        return losses[-1]

    model.training_step = noting
    d2l.Trainer(epochs, **options).fit(model, data)
    return [float(each) for each in losses]


def softmax_regression():
    return fit(d2l.SoftmaxRegression(10, lr=0.1), Pictures(256, 5120), 2)


def lenet():
    model = d2l.LeNet()
    model.configure_optimizers = lambda: gluon.Trainer(
        model.parameters(), "adam", {"learning_rate": 0.01}
    )
    return fit(model, Pictures(128, 5120), 2)


def resnet():
    model = d2l.Classifier()
    model.lr, model.net = 0.05, d2l.resnet18(10)
    model.net.initialize(init.Xavier())
    return fit(model, Pictures(16, 480), 1)


def gru_language_model():
    data = Text(batch_size=128, num_steps=16, num_train=4096, num_val=512)
    model = d2l.RNNLM(d2l.GRU(num_hiddens=32, num_layers=1), len(data.vocab), lr=4)
    losses = fit(model, data, 4, gradient_clip_val=1)
    print("   ", repr(model.predict("we carry", 20, data.vocab)), file=sys.stderr)
    return losses


class Decoder(d2l.AttentionDecoder):
    """One block. The package has the parts of the book's decoder, but not the decoder."""

    def __init__(self, vocab_size, width):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        self.positions = d2l.PositionalEncoding(width, 0.1)
        self.own, self.cross = (d2l.MultiHeadAttention(width, 4, 0.1) for _ in range(2))
        self.first, self.second, self.third = (d2l.AddNorm(0.1) for _ in range(3))
        self.ffn, self.scores = d2l.PositionWiseFFN(64, width), nn.Dense(vocab_size, flatten=False)
        self.initialize()

    def init_state(self, encoded, lengths):
        return encoded, lengths

    def forward(self, tokens, state):
        x, (encoded, lengths) = self.positions(self.embedding(tokens) * 6), state
        so_far = np.tile(np.arange(1, x.shape[1] + 1), (x.shape[0], 1))
        x = self.first(x, self.own(x, x, x, so_far))
        x = self.second(x, self.cross(x, encoded, encoded, lengths))
        return self.scores(self.third(x, self.ffn(x))), state


def transformer():
    data = Translations(batch_size=32, num_steps=6)
    encoder = d2l.TransformerEncoder(len(data.src_vocab), 32, 64, 4, 2, 0.1)
    decoder = Decoder(len(data.tgt_vocab), 32)
    model = d2l.Seq2Seq(encoder, decoder, data.tgt_vocab["<pad>"], lr=0.005)
    return fit(model, data, 5, gradient_clip_val=1)


def rnn_from_scratch():
    data = Text(batch_size=128, num_steps=16, num_train=4096, num_val=512)
    model = d2l.RNNLMScratch(d2l.RNNScratch(len(data.vocab), 32), len(data.vocab), lr=1)
    return fit(model, data, 3, gradient_clip_val=1)


def bert():
    net = d2l.BERTModel(20, 16, 32, 2, 1, 0.1, max_len=8)
    net.initialize(init.Xavier())
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01})
    tokens = np.random.randint(0, 20, (8, 8)).astype("float32")
    places = np.tile(np.array([1, 5]), (8, 1))
    batch = [tokens, np.zeros((8, 8)), np.full(8, 7), places, np.ones((8, 2))]
    batch += [tokens[:, [1, 5]], tokens[:, 0] % 2]
    loss, losses = gluon.loss.SoftmaxCELoss(), []
    for _ in range(30):
        with autograd.record():
            *_, [total] = d2l._get_batch_loss_bert(net, loss, 20, *([each] for each in batch))
        total.backward()
        trainer.step(1)
        losses.append(float(total))
    return losses


CHECKS = [
    softmax_regression,
    lenet,
    resnet,
    gru_language_model,
    transformer,
    rnn_from_scratch,
    bert,
]

if __name__ == "__main__":
    if len(sys.argv) < 2 or not list(Path(sys.argv[1]).glob("train-images-idx3-ubyte*")):
        sys.exit(__doc__)
    FOLDER, failed = sys.argv[1], False
    for check in (each for each in CHECKS if each.__name__ in sys.argv[2:] or not sys.argv[2:]):
        mx.random.seed(0)
        numpy.random.seed(0)
        started, losses = time.time(), check()
        first, last = numpy.mean(losses[:3]), numpy.mean(losses[-3:])
        failed |= not last < 0.8 * first
        report = (
            f"{len(losses)} steps, loss {first:.2f} to {last:.2f}, {time.time() - started:.0f} s"
        )
        print(f"{check.__name__}: {report}", file=sys.stderr)
    sys.exit(failed)
