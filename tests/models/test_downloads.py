"""Downloads, from a stand-in for the Hub on loopback."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

pytest.importorskip("huggingface_hub")
pytest.importorskip("safetensors")

GPT2 = {path.name: path.read_bytes() for path in Path(__file__).parent.glob("recorded/gpt2/*")}
MODELS = {
    "whole": GPT2,
    "pickled": {"config.json": GPT2["config.json"], "pytorch_model.bin": b"", "model.py": b""},
    "unknown": GPT2 | {"config.json": b'{"model_type": "mamba"}'},
}
# In a process of its own, since huggingface_hub reads its address when it is imported.
CLIENT = """
import io, json, sys
import nbnet as mx
from nbnet.gluon.model_zoo import text, vision

class Terminal(io.StringIO):
    def isatty(self): return True

def outcome(load, name):
    sys.stderr = Terminal()
    try:
        result = load(f"own/{name}").generate(json.loads(sys.argv[1]), 6, stop_at=None).tolist()
    except (mx.MXNetError, ImportError) as error:
        result = str(error)
    shown, sys.stderr = sys.stderr.getvalue(), sys.__stderr__
    return result, shown

found = {x: outcome(text.from_pretrained, x) for x in ("whole", "pickled", "unknown", "absent")}
found["again"] = outcome(text.from_pretrained, "whole")
found["no image"] = outcome(vision.from_pretrained, "whole")
sys.modules["huggingface_hub"] = None
found["no extra"] = outcome(text.from_pretrained, "whole")
print(json.dumps(found))
"""


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        folder, _, file = self.path.partition("/resolve/")
        model, name = folder.removeprefix("/own/"), file.rpartition("/")[2]
        self.server.asked.append((self.command, model, name))
        content = MODELS.get(model, {}).get(name)
        self.send_response(404 if content is None else 200)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound" if model in MODELS else "RepoNotFound")
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


def test_a_download_shows_progress_takes_no_pickle_and_says_what_to_do(tmp_path):
    expected = json.loads(GPT2["expected.json"])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", CLIENT, json.dumps(expected["tokens"])]
        client = subprocess.run(command, env=environment, capture_output=True, timeout=120)
        server.shutdown()
    assert client.returncode == 0, client.stderr.decode()
    found = json.loads(client.stdout)
    assert found["whole"][0] == found["again"][0] == expected["continued"]
    assert "model.safetensors" in found["whole"][1] and "100%" in found["whole"][1]
    assert "100%" not in found["again"][1]
    assert "pickles" in found["pickled"][0] and "save_pretrained" in found["pickled"][0]
    assert "'mamba'" in found["unknown"][0] and "mx.from_torch" in found["unknown"][0]
    assert "Check the name" in found["absent"][0]
    assert "text.from_pretrained" in found["no image"][0]
    assert "pip install 'nbnet[hub]'" in found["no extra"][0]
    assert not [name for *_, name in server.asked if name.endswith((".bin", ".py"))]
    weights = [each for each in server.asked if each[::2] == ("GET", "model.safetensors")]
    assert weights == [("GET", "whole", "model.safetensors")]
