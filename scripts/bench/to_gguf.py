"""Converts a downloaded SmolLM2 into the 8-bit file that llama-server and Ollama read.

It runs in an environment of its own: python to_gguf.py FOLDER FILE
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - it teaches NumPy to read bfloat16 weights
import numpy as np
from safetensors import safe_open

EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    vocabulary = gguf.BpeVocab(folder)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary.vocab, key=vocabulary.vocab.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(folder / "model.safetensors", "np") as weights:
        for name in weights.keys():  # noqa: SIM118 - it is no mapping
            weight, target = weights.get_tensor(name).astype(np.float32), names.get_name(name, [".weight"])
            # Transformers keeps the two halves of each rotated pair apart, and llama.cpp side by side.
            if heads := rotated.get(name.split(".")[-2]):
                weight = weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            if weight.ndim == 1:
                writer.add_tensor(target, weight)
            else:
                writer.add_tensor(target, gguf.quantize(weight, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def main(folder: Path, target: Path) -> None:
    config, writer = json.loads((folder / "config.json").read_text()), gguf.GGUFWriter(target, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
