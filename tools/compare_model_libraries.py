"""Build models of `gluoncv2` and `gluoncv`, unpatched, and compare nbnet's outputs with MXNet's.

    MXNET_PYTHON tools/compare_model_libraries.py record FOLDER [model ...]
    python tools/compare_model_libraries.py check FOLDER [model ...]

`record` saves random parameters and MXNet's outputs. `check` loads them into the same models on
nbnet, and runs each plainly and hybridized. Both need the two libraries on their path.
"""

import sys
import traceback
from pathlib import Path

import numpy as np

GLUONCV2 = """
airnet50_1x64d_r2 bam_resnet18 cbam_resnet18 channelnet condensenet74_c8_g8 darknet_tiny darts
densenet121 diracnet18v2 dla34 dpn68 drnc26 efficientnet_b0 espnetv2_wd2 fbnet_cb fishnet99
ghostnet hardnet39ds hrnet_w18_small_v1 igcv3_wd2 menet108_8x1_g3 mixnet_s mnasnet_a1
mobilenetv3_small_w1 nasnet_4a1056 peleenet proxylessnas_mobile regnetx002 resnesta18
resnext14_16x4d selecsls42 seresnet10 shufflenetv2_wd2 sknet50 sqnxt23_w1 vovnet27s
""".split()  # noqa: SIM905
GLUONCV = {
    "resnet18_v1b": {},
    "ssd_512_mobilenet1.0_voc": {"pretrained_base": False},
    "yolo3_mobilenet1.0_voc": {"pretrained_base": False},
    "fcn_resnet50_voc": {"pretrained_base": False, "crop_size": 224},
    "deeplab_resnet50_ade": {"pretrained_base": False, "crop_size": 224},
}
IMAGES = np.random.RandomState(0).normal(size=(2, 3, 224, 224)).astype("float32")
IMAGES[1] = IMAGES[1] / 2 + np.linspace(-2, 2, 224, dtype="float32")
MAGNITUDES = {"efficientnet_b0": 6}
TOLERANCE = 1e-4  # as a share of an output's largest value


def build(name):
    if name in GLUONCV:
        from gluoncv.model_zoo import get_model
    else:
        from gluoncv2.model_provider import get_model
    return get_model(name, pretrained=False, **GLUONCV.get(name, {}))


def outputs(mx, net):
    found = net(mx.nd.array(IMAGES))
    return [each.asnumpy() for each in (found if isinstance(found, list | tuple) else [found])]


def record(mx, name, folder):
    mx.random.seed(0)
    net = build(name)
    for key, parameter in net.collect_params().items():
        if key.endswith("weight"):  # large enough for the input to reach the output
            parameter.init = mx.init.Xavier(factor_type="in", magnitude=MAGNITUDES.get(name, 3))
        elif key.endswith(("gamma", "beta", "_mean", "_var", "bias")):
            parameter.init = mx.init.One()
    net.initialize(force_reinit=True)
    outputs(mx, net)
    for key, parameter in net.collect_params().items():
        if key.endswith(("gamma", "_var")):  # their defaults would hide mistakes
            parameter.set_data(mx.nd.random.uniform(0.8, 1.2, parameter.shape))
        elif key.endswith(("beta", "_mean", "bias")):
            parameter.set_data(mx.nd.random.uniform(-0.01, 0.01, parameter.shape))
    net.save_parameters(str(folder / f"{name}.params"))
    net.hybridize()
    np.savez(folder / f"{name}.npz", *outputs(mx, net))
    return "recorded"


def check(mx, name, folder):
    expected = list(np.load(folder / f"{name}.npz").values())
    net = build(name)
    net.load_parameters(str(folder / f"{name}.params"))
    plain = outputs(mx, net)
    net.hybridize()
    errors = [
        max(_distance(ours, theirs) for ours, theirs in zip(found, expected, strict=True))
        for found in (plain, outputs(mx, net))
    ]
    # A match would say little if the input did not reach the output.
    signal = max(_distance(each[0], each[1]) for each in expected)
    report = f"plain {errors[0]:.1e}, hybridized {errors[1]:.1e}, between images {signal:.1e}"
    assert max(errors) <= min(TOLERANCE, signal / 100), report
    return report


def _distance(found, expected):
    assert found.shape == expected.shape, f"shape {found.shape}, not {expected.shape}"
    assert np.isfinite(found).all() and np.isfinite(expected).all(), "not finite"
    return float(np.abs(found - expected).max() / np.abs(expected).max())


def main(action, folder, *names):
    if action == "check":
        import nbnet

        nbnet.compat.install(numpy_aliases=True)
    import mxnet as mx

    Path(folder).mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names or [*GLUONCV2, *GLUONCV]:
        try:
            report = {"record": record, "check": check}[action](mx, name, Path(folder))
        except Exception:
            failed.append(name)
            report = f"FAILED\n{traceback.format_exc(-4)}"
        print(f"{name}: {report}", flush=True)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
