"""Converts a downloaded Whisper into the files that CTranslate2 runs. Its own converter would need PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

SECONDS_A_TIMESTAMP = 0.02


def convert(source: Path, target: Path) -> None:
    config, generation = (json.loads((source / f"{name}.json").read_text()) for name in ("config", "generation_config"))
    sizes = (config[f"{half}_{size}"] for half in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    spec = WhisperSpec(*sizes)
    _Checkpoint(source / "model.safetensors").fill(spec)
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _vocabulary(tokenizer: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(tokenizer)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step * SECONDS_A_TIMESTAMP:.2f}|>" for step in range(size - len(tokens))]


class _Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self, spec: Any) -> None:
        for name, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            half.position_encodings.encodings = self._tensor(f"{name}.embed_positions.weight")
            self._norm(half.layer_norm, f"{name}.layer_norm")
            for number, layer in enumerate(half.layer):
                self._layer(layer, f"{name}.layers.{number}")
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._tensor("decoder.embed_tokens.weight")

    def _layer(self, layer: Any, name: str) -> None:
        self._attention(layer.self_attention, f"{name}.self_attn", ["qkv", "o"])
        if name.startswith("decoder"):
            self._attention(layer.attention, f"{name}.encoder_attn", ["q", "kv", "o"])
        self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
        self._linear(layer.ffn.linear_0, f"{name}.fc1")
        self._linear(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, attention: Any, name: str, fused: list[str]) -> None:
        """Fills each matrix with the projections that its entry in `fused` names."""
        self._norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, letters in zip(attention.linear, fused, strict=True):
            self._linear(linear, *(f"{name}.{'out' if letter == 'o' else letter}_proj" for letter in letters))

    def _linear(self, linear: Any, *names: str) -> None:
        weights = [self._tensor(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(weight), weight.dtype) if name.endswith("k_proj") else self._tensor(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        linear.weight, linear.bias = np.concatenate(weights), np.concatenate(biases)

    def _norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _tensor(self, name: str) -> np.ndarray:
        # Opened each time, or the whole file would stay in memory. Whisper was trained in half precision.
        with safe_open(self._path, "np") as weights:
            tensor: np.ndarray = weights.get_tensor(f"model.{name}").astype(np.float16)
        return tensor
