"""A term matrix's truncated SVD in PyTorch and scikit-learn: rank 128 of 192, in eight passes, host to host."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from timing import DEVICE, SMOKE, Case, report

WORDS, TOPICS, PASSES = 50, 1000, 8


def cases() -> Iterator[Case]:
    rows, cols = (100, 1000) if SMOKE else (1_000_000, 50_000) if DEVICE == "cuda" else (50_000, 20_000)
    rank, spare = (8, 16) if SMOKE else (128, 64)
    random = np.random.default_rng(0)
    shifts = random.integers(TOPICS, size=(rows, 1)) * (cols // TOPICS) * (np.arange(WORDS) % 2)
    ids = ((cols ** random.random((rows, WORDS))).astype(np.int64) + shifts) % cols
    counts = csr_array((np.ones(ids.size, np.float32), (np.arange(rows).repeat(WORDS), ids.ravel())), (rows, cols))
    parts = [torch.from_numpy(part) for part in (counts.indptr, counts.indices, counts.data)]

    def in_torch() -> object:
        matrix = torch.sparse_csr_tensor(parts[0], parts[1], parts[2], (rows, cols)).to(DEVICE)
        return torch.svd_lowrank(matrix, rank + spare, PASSES - 1)[2][:, :rank].cpu()

    def in_scikit_learn() -> object:
        return randomized_svd(counts, rank, n_oversamples=spare, n_iter=PASSES - 1, random_state=0)

    yield f"svd {rows}x{cols} stock", in_torch, rows, "rows/s"
    if DEVICE == "cpu":
        yield f"svd {rows}x{cols} scikit-learn", in_scikit_learn, rows, "rows/s"


if __name__ == "__main__":
    report(*cases())
