"""Image models that transformers has saved give the same logits from the same picture."""

import json

import numpy as np
import pytest

import nbnet as mx
from nbnet.gluon.model_zoo import vision

torch, hf = pytest.importorskip("torch"), pytest.importorskip("transformers")
pytestmark = pytest.mark.torch

NAMES = {"id2label": {0: "cat", 1: "dog", 2: "eel"}}
RESNET = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [2, 1], **NAMES}
VIT = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24, **NAMES}
MODELS = {
    "basic": lambda: hf.ResNetForImageClassification(hf.ResNetConfig(layer_type="basic", **RESNET)),
    "bottleneck": lambda: hf.ResNetForImageClassification(hf.ResNetConfig(**RESNET)),
    "vit": lambda: hf.ViTForImageClassification(
        hf.ViTConfig(image_size=32, patch_size=8, num_hidden_layers=2, **VIT)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_same_logits(name, tmp_path):
    model = MODELS[name]().eval()
    for each in model.parameters():
        each.data += 0.1 * torch.randn_like(each)
    model.save_pretrained(tmp_path)
    pictures = {"size": 32, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(pictures))
    net = vision.from_pretrained(tmp_path)
    x = net.preprocess(np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8))[None]
    wanted = model(torch.tensor(x.asnumpy())).logits.detach().numpy()
    assert net.classes == ("cat", "dog", "eel") and x.shape == (1, 3, 32, 32)
    for hybridized in False, True:
        net.hybridize(hybridized)
        np.testing.assert_allclose(net(x).asnumpy(), wanted, 1e-3, 1e-4)
    with pytest.raises(mx.MXNetError, match="uint8"):
        net.preprocess(x[0])
