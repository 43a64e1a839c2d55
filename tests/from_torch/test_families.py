"""Small models of well-known families, with random weights. `pytest -s` prints the errors."""

import pytest

import nbnet as mx

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
pytestmark = pytest.mark.torch

from tests.from_torch.support import check, leaves, ours  # noqa: E402

nn = torch.nn
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
SMALL |= {"intermediate_size": 64}
TEXT = {"vocab_size": 97, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
DECODER = SMALL | TEXT | {"num_key_value_heads": 2, "pad_token_id": 0}
BOTH = {"d_model": 32, "pad_token_id": 0, "decoder_start_token_id": 1} | TEXT
for side in ("encoder", "decoder"):
    BOTH |= {f"{side}_layers": 1, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 64}


def tokens(batch, length):
    return {"input_ids": torch.randint(3, 97, (batch, length))}


def padded(batch, length):
    mask = torch.arange(length) < length - torch.arange(batch)[:, None]
    return tokens(batch, length) | {"attention_mask": mask.long()}


def labelled(batch, length):
    given = tokens(batch, length)
    return given | {"labels": given["input_ids"].clone()}


def pairs(batch, length):
    return padded(batch, length) | {"decoder_input_ids": torch.randint(3, 97, (batch, length - 2))}


def speech(batch, length):
    targets = torch.randint(3, 97, (batch, length))
    return {"input_features": torch.randn(batch, 8, 40), "decoder_input_ids": targets}


def sound(batch, length):
    return {"input_values": torch.randn(batch, 40 * length)}


def pictures(name, size=32):
    return lambda batch, _: {name: torch.randn(batch, 3, size, size)}


def sequences(*names):
    return lambda batch, length: {name: torch.randn(batch, length, 16) for name in names}


def transformer(model, config, inputs, **sizes):
    return lambda: getattr(hf, model)(getattr(hf, f"{config}Config")(**sizes)), inputs


def vision(name, size=64, dtype=torch.float32):
    def make():
        models = pytest.importorskip("torchvision.models")
        return models.get_model(name, weights=None, num_classes=10).to(dtype)

    return make, lambda batch, _: {"x": torch.randn(batch, 3, size, size, dtype=dtype)}


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def stage(before, after):
            return nn.Sequential(
                nn.Conv2d(before, after, 3, padding="same"), nn.GroupNorm(4, after), nn.SiLU()
            )

        self.down = nn.ModuleList([stage(3, 8), stage(8, 16), stage(16, 16)])
        self.grow = nn.ModuleList([nn.Upsample(scale_factor=2, mode="bilinear")])
        self.grow.append(nn.ConvTranspose2d(16, 8, 2, stride=2))
        self.up = nn.ModuleList([stage(32, 16), stage(16, 8)])

    def forward(self, x):
        skips = [self.down[0](x)]
        for stage in self.down[1:]:
            skips.append(stage(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, stage in zip(self.grow, self.up, strict=True):
            x = stage(torch.cat([grow(x), skips.pop()], 1))
        return x


PIXELS = pictures("pixel_values")
STAGES = {"depths": [2, 2], "hidden_sizes": [8, 16]}
WAVES = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3), "vocab_size": 20}
WAVES |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
FAMILIES = {
    "gpt2": transformer(
        "GPT2LMHeadModel", "GPT2", labelled, n_embd=32, n_layer=2, n_head=4, **TEXT
    ),
    "bert": transformer("BertForMaskedLM", "Bert", padded, **SMALL, **TEXT),
    "llama": transformer("LlamaForCausalLM", "Llama", tokens, **DECODER),
    "vit": transformer("ViTModel", "ViT", PIXELS, image_size=32, patch_size=8, **SMALL),
    "resnet": transformer("ResNetModel", "ResNet", PIXELS, embedding_size=8, **STAGES),
    "t5": transformer(
        "T5ForConditionalGeneration", "T5", pairs, d_model=32, d_kv=8, d_ff=64, num_layers=1, **TEXT
    ),
    "whisper": transformer(
        "WhisperModel", "Whisper", speech, num_mel_bins=8, max_source_positions=20, **BOTH
    ),
    "unet": (UNet, lambda batch, length: {"x": torch.randn(batch, 3, 4 * length, 16)}),
    "lstm": (lambda: nn.LSTM(16, 8, 2, batch_first=True, bidirectional=True), sequences("input")),
}
MORE_FAMILIES = {
    "bart": transformer("BartForConditionalGeneration", "Bart", pairs, **BOTH),
    "wav2vec2": transformer(
        "Wav2Vec2ForCTC", "Wav2Vec2", sound, layerdrop=0, mask_time_prob=0, **WAVES, **SMALL
    ),
    "roberta": transformer("RobertaModel", "Roberta", padded, **SMALL, **TEXT),
    "deberta": transformer(
        "DebertaV2Model",
        "DebertaV2",
        padded,
        relative_attention=True,
        pos_att_type=["c2p", "p2c"],
        **SMALL,
        vocab_size=97,
    ),
    "mistral": transformer("MistralForCausalLM", "Mistral", tokens, sliding_window=8, **DECODER),
    "qwen3": transformer("Qwen3ForCausalLM", "Qwen3", padded, head_dim=8, **DECODER),
    "gemma2": transformer("Gemma2ForCausalLM", "Gemma2", tokens, head_dim=8, **DECODER),
    "gpt_neox": transformer("GPTNeoXForCausalLM", "GPTNeoX", tokens, **SMALL, **TEXT),
    "clip_text": transformer("CLIPTextModel", "CLIPText", padded, **SMALL, **TEXT),
    "convnext": transformer(
        "ConvNextModel", "ConvNext", PIXELS, num_stages=2, drop_path_rate=0.1, **STAGES
    ),
    "swin": transformer(
        "SwinModel",
        "Swin",
        PIXELS,
        image_size=32,
        embed_dim=8,
        depths=[2, 2],
        num_heads=[2, 2],
        window_size=4,
    ),
    "segformer": transformer(
        "SegformerForSemanticSegmentation",
        "Segformer",
        PIXELS,
        num_encoder_blocks=2,
        decoder_hidden_size=8,
        **STAGES,
    ),
    "gru": (lambda: nn.GRU(16, 8, 2, batch_first=True, dropout=0.2), sequences("input")),
    "transformer": (
        lambda: nn.Transformer(16, 4, 1, 1, 32, batch_first=True),
        sequences("src", "tgt"),
    ),
    "mobilenet_v3": vision("mobilenet_v3_small"),
    "efficientnet": vision("efficientnet_b0"),
    # Deep and narrow: one ReLU that rounding tips over would show in the gradients.
    "shufflenet": vision("shufflenet_v2_x0_5", dtype=torch.float64),
    "squeezenet": vision("squeezenet1_1"),
    "convnext_tiny": vision("convnext_tiny", 32),
    "swin_t": vision("swin_t", 32),
}


def calibrate(module, batch):
    """With fresh statistics, the signal dies out in a deep network, and any result would agree."""
    norms = [each.train() for each in module.eval().modules() if isinstance(each, nn.BatchNorm2d)]
    for each in norms:
        each.momentum = 1.0
    module(**batch)


@pytest.mark.parametrize(
    "name", [*FAMILIES, *(pytest.param(x, marks=pytest.mark.slow) for x in MORE_FAMILIES)]
)
def test_outputs_and_gradients_agree_at_two_sizes_and_it_trains(name):
    torch.manual_seed(0)
    make, inputs = (FAMILIES | MORE_FAMILIES)[name]
    module = make()
    calibrate(module, inputs(8, 7))
    net = mx.from_torch(module, **inputs(2, 7))
    errors = [check(net, module, **inputs(*sizes)) for sizes in ((2, 7), (3, 12))]
    print(f"\n{name}: outputs {max(errors)[0]:.0e}, gradients {max(e[1] for e in errors):.0e}")

    with mx.autograd.record():
        loss = (leaves(net(**ours(inputs(2, 7))))[0] ** 2).mean()
    loss.backward()
    trained = [each for each in net.collect_params().values() if each.grad_req != "null"]
    assert 0 < sum(float(abs(each.grad()).sum()) for each in trained) < float("inf")
    assert net.state_dict().keys() == module.state_dict().keys()
