"""The models have MXNet's parameters, so that its weight files load, and give its outputs."""

import hashlib
import json

import numpy as np
import pytest

from tests.parity import mx, see, values

vision = mx.gluon.model_zoo.vision
MODELS = [
    *(f"resnet{depth}_v{version}" for depth in (18, 34, 50, 101, 152) for version in (1, 2)),
    *(f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *(f"mobilenet{v}{width}" for v in ("", "v2_") for width in ("1.0", "0.75", "0.5", "0.25")),
    *("alexnet", "squeezenet1.0", "squeezenet1.1", "inceptionv3"),
]
QUICK = ["resnet18_v1", "resnet50_v2", "vgg11_bn", "mobilenetv2_0.5", "squeezenet1.0", "alexnet"]


def slow_unless(quick, names):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in quick)) for name in names]


def digest(value):
    return hashlib.sha1(json.dumps(value).encode()).hexdigest()


@pytest.mark.parametrize("name", slow_unless(QUICK, MODELS))
def test_parameters_and_graph(see, name):
    net, side = vision.get_model(name, classes=7), 299 if "inception" in name else 224
    graph = net(mx.sym.var("data"))
    arguments, outputs, states = graph.infer_shape(data=(1, 3, side, side))
    names = graph.list_arguments() + graph.list_auxiliary_states()
    shapes = dict(zip(names, arguments + states, strict=True))
    by_path = sorted(
        (k, p.name, shapes[p.name]) for k, p in net._collect_params_with_prefix().items()
    )
    see(len(by_path), by_path[0], by_path[-1], digest(by_path), outputs)
    see(digest(sorted(node["op"] for node in json.loads(graph.tojson())["nodes"])))


@pytest.mark.parametrize(
    "name",
    slow_unless(
        ["mobilenet0.25"],
        [
            *QUICK,
            "resnet18_v2",
            "resnet50_v1",
            "mobilenet0.25",
            "squeezenet1.1",
            "densenet121",
            "inceptionv3",
        ],
    ),
)
def test_outputs(see, name):
    side = {"inc": 299, "den": 224, "squ": 224, "ale": 64}.get(name[:3], 32)
    net, x = vision.get_model(name, classes=5), values(1, 3, side, side)
    net.initialize("ones")
    net.hybridize()
    net(x)
    for seed, (path, each) in enumerate(sorted(net._collect_params_with_prefix().items())):
        noise = values(*each.shape, seed=seed)
        if path.endswith("weight"):
            each.set_data(noise * float(np.sqrt(5 / np.prod(each.shape[1:]))))
        else:
            each.set_data(each.data() + noise / 10)
    see(net(x), tol=1e-3)


def test_options(see):
    small = vision.resnet18_v2(thumbnail=True, classes=3)
    see(sorted(small._collect_params_with_prefix())[:12], vision.get_model("AlexNet").name)
    see(lambda: vision.get_model("resnet19"), lambda: vision.get_resnet(3, 18))
    see(lambda: vision.get_resnet(1, 19), lambda: vision.SqueezeNet("2.0"))
