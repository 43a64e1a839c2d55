"""The memory that loading a pretrained model takes: `python benchmarks/loading.py`.

Each model loads in a process of its own. It needs nbnet[hub] and Linux, and downloads the models.
"""

import resource
import subprocess
import sys

MODELS = [
    ("text", "distilbert/distilgpt2", "float32"),
    ("text", "HuggingFaceTB/SmolLM2-135M-Instruct", "float32"),
    ("text", "HuggingFaceTB/SmolLM2-135M-Instruct", "bfloat16"),
    ("vision", "google/vit-base-patch16-224", "float32"),
    ("vision", "microsoft/resnet-50", "float32"),
    ("vision", "timm/resnet18.a1_in1k", "float32"),
]


def peak_mebibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(kind, name, dtype):
    from huggingface_hub import hf_hub_download

    import nbnet as mx

    load = getattr(mx.gluon.model_zoo, kind).from_pretrained
    hf_hub_download(name, "model.safetensors")
    before = peak_mebibytes()
    net = load(name, dtype=dtype)
    mx.nd.waitall()
    arrays = [each.data() for each in net.collect_params().values()]
    weights = sum(each.size * mx.np.dtype(each.dtype).itemsize for each in arrays) / 2**20
    rise = peak_mebibytes() - before
    print(f"{name}, {dtype}: {weights:.0f} MiB of weights, peak +{rise / weights:.2f} times that")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        for model in MODELS:
            subprocess.run([sys.executable, __file__, *model], check=True)
