"""The matrix product and WordPiece, on one thread: primitives.py FOLDER SENTENCES.txt

FOLDER holds a tokenizer. The product is a linear layer's, in float32 on the CPU and bf16 on a GPU.
"""

import os
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer

from timing import DEVICE, SMOKE, Case, report


def product_cases() -> list[Case]:
    rows, dtype = (8192, torch.bfloat16) if DEVICE == "cuda" else (1024, torch.float32)
    rows = 16 if SMOKE else rows
    x, weight, bias = (torch.randn(shape, device=DEVICE, dtype=dtype) for shape in ((rows, 768), (3072, 768), (3072,)))
    repeats, name = 50 if DEVICE == "cuda" else 5, f"matmul {rows}x3072x768"
    work = repeats * 2 * rows * 3072 * 768 / 1e9
    cases: list[Case] = [
        (f"{name} stock", lambda: [F.linear(x, weight, bias) for _ in range(repeats)], work, "GFLOP/s")
    ]
    if DEVICE == "cpu":  # MKL keeps to narrow vectors on some AMD processors, and oneDNN does not
        packed = [t.to_mkldnn() for t in (x, weight, bias)]
        cases.append((f"{name} onednn", lambda: [F.linear(*packed) for _ in range(repeats)], work, "GFLOP/s"))
    return cases


def wordpiece_case(folder: str, path: str) -> Case:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    tokenizer, lines = Tokenizer.from_file(f"{folder}/tokenizer.json"), Path(path).read_text("utf-8").splitlines()
    tokens = sum(map(len, tokenizer.encode_batch(lines)))
    return "wordpiece stock", lambda: tokenizer.encode_batch(lines), tokens, "tokens/s"


if __name__ == "__main__":
    torch.set_num_threads(1)
    report(*product_cases(), wordpiece_case(*sys.argv[1:]))
