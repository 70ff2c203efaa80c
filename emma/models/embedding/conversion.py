"""Converts a downloaded Sentence Transformers model into the files that `encoder.py` runs, without PyTorch.

It takes a BERT or XLM-RoBERTa encoder with XLM-RoBERTa's tokenizer, as most small multilingual models are.
"""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - it teaches NumPy to read bfloat16 weights
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors import safe_open

from emma.models.embedding.encoder import GRAPH, POSITIONS, TOKENIZER, TOKENS

FUSED = "com.microsoft"  # The domain of ONNX Runtime's own operators
ROWS_AT_ONCE = 10_000


def convert(source: Path, target: Path) -> None:
    logging.disable(logging.WARNING)  # In a process of its own. The quantizer's advice would reach the terminal.
    config = json.loads((source / "config.json").read_text())
    pooling = json.loads((source / "1_Pooling" / "config.json").read_text())
    with safe_open(source / "model.safetensors", "np") as weights:
        graph = _Graph(weights, config)
        graph.build(first_token_only=pooling["pooling_mode_cls_token"])
        quantize_dynamic(
            graph.model(),
            target / GRAPH,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,  # Processors without VNNI overflow on the full eight bits.
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
        first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
        positions = graph.weight("embeddings.position_embeddings.weight")[first:]
        np.save(target / POSITIONS, positions + graph.weight("embeddings.token_type_embeddings.weight")[0])
        _save_token_table(weights.get_slice("embeddings.word_embeddings.weight"), target / TOKENS)
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)


def _save_token_table(table: Any, path: Path) -> None:
    """Keeps it outside the graph: it is most of the model, and a text needs only a few of its rows."""
    rows, width = table.get_shape()
    saved = np.lib.format.open_memmap(path, "w+", np.float16, (rows, width))
    for start in range(0, rows, ROWS_AT_ONCE):
        end = min(start + ROWS_AT_ONCE, rows)
        saved[start:end] = table[start:end].astype(np.float16)
    saved.flush()


class _Graph:
    """The encoder's layers, from one text's token and position vectors to its pooled vector."""

    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def weight(self, name: str) -> np.ndarray:
        weight: np.ndarray = self._weights.get_tensor(name).astype(np.float32)
        return weight

    def build(self, *, first_token_only: bool) -> None:
        epsilon, layers = self._config["layer_norm_eps"], self._config["num_hidden_layers"]
        hidden = self._add("LayerNormalization", "tokens", *self._norm("embeddings"), epsilon=epsilon)
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            attended = self._attention(hidden, f"{layer}.attention.self")
            if first_token_only and number == layers - 1:
                attended, hidden = (self._add("Gather", value, np.array([0]), axis=1) for value in (attended, hidden))
            hidden = self._projected_and_added(attended, hidden, f"{layer}.attention.output")
            widened = self._widened(hidden, layer)
            widened = self._add("BiasGelu", widened, self.weight(f"{layer}.intermediate.dense.bias"), domain=FUSED)
            hidden = self._projected_and_added(widened, hidden, f"{layer}.output")
        self._add("ReduceMean", hidden, axes=[0, 1], keepdims=0)

    def model(self) -> onnx.ModelProto:
        width = self._config["hidden_size"]
        tokens = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "length", width])
        vector = helper.make_tensor_value_info(self._nodes[-1].output[0], TensorProto.FLOAT, [width])
        graph = helper.make_graph(self._nodes, "encoder", [tokens], [vector], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _attention(self, hidden: str, name: str) -> str:
        weight, bias = (
            np.concatenate([self.weight(f"{name}.{part}.{kind}") for part in ("query", "key", "value")])
            for kind in ("weight", "bias")
        )
        heads = self._config["num_attention_heads"]
        return self._add("Attention", hidden, weight.T, bias, num_heads=heads, domain=FUSED)

    def _widened(self, hidden: str, layer: str) -> str:
        """Moves the norm's scale into the weights. A few of its numbers are huge, and would use up the eight bits."""
        scale = np.abs(self._norm(f"{layer}.attention.output")[0])
        scale = np.maximum(1, scale / np.median(scale))
        weight = self.weight(f"{layer}.intermediate.dense.weight") * scale
        return self._add("MatMul", self._add("Mul", hidden, 1 / scale), weight.T)

    def _projected_and_added(self, value: str, skipped: str, name: str) -> str:
        projected = self._add("MatMul", value, self.weight(f"{name}.dense.weight").T)
        added = self._add("Add", self._add("Add", projected, self.weight(f"{name}.dense.bias")), skipped)
        return self._add("LayerNormalization", added, *self._norm(name), epsilon=self._config["layer_norm_eps"])

    def _norm(self, name: str) -> list[np.ndarray]:
        return [self.weight(f"{name}.LayerNorm.{kind}") for kind in ("weight", "bias")]

    def _add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Adds a node, and returns the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], f"{output}_node", **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name
