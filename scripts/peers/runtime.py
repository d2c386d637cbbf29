"""BERT-base inference in ONNX Runtime on the CPU, on bert.py's batches: runtime.py

stock   transformers' model, exported, with the session's own graph optimisations
tuned   the same after onnxruntime.transformers has fused attention, norms and GELU
int8    that with 8-bit weights, and activations that are rounded as they come
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers import optimizer
from torch import Tensor, nn

from bert import HEADS, HIDDEN, padded, transformers_model
from timing import SMOKE, Case, report, sentence_lengths


class Logits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers_model(compiled=False)
        self.model.set_attn_implementation("eager")  # the form that the fusions look for

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(ids, mask).logits


def case(path: Path, level: str, size: int, count: int) -> Case:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    lengths = np.sort(sentence_lengths(size * count)).reshape(count, size)
    kind = np.int32 if session.get_inputs()[0].type == "tensor(int32)" else np.int64
    batches = [
        {"ids": ids.numpy().astype(kind), "mask": mask.numpy().astype(kind)} for ids, mask, _ in map(padded, lengths)
    ]

    def run() -> Any:
        return [session.run(None, batch)[0].argmax(-1) for batch in batches]

    return f"bert infer batch {size} onnxruntime-{level}", run, int(lengths.sum()), "tokens/s"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stock, tuned, int8 = (Path(folder, f"{level}.onnx") for level in ("stock", "tuned", "int8"))
        axes = {name: {0: "batch", 1: "length"} for name in ("ids", "mask")}
        example = padded(np.array([5, 8]))[:2]
        torch.onnx.export(Logits().eval(), example, stock, input_names=list(axes), dynamic_axes=axes, dynamo=False)
        fused = optimizer.optimize_model(str(stock), "bert", HEADS, HIDDEN)
        print({name: n for name, n in fused.get_fused_operator_statistics().items() if n}, file=sys.stderr)
        fused.save_model_to_file(str(tuned))
        quantize_dynamic(tuned, int8, extra_options={"DefaultTensorType": TensorProto.FLOAT})
        for level, path in (("stock", stock), ("tuned", tuned), ("int8", int8)):
            for size, count in [(2, 2)] if SMOKE else [(1, 20), (32, 6)]:
                report(case(path, level, size, count))


if __name__ == "__main__":
    main()
