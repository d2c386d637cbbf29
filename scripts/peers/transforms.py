"""Shearlet denoising and PCA in PyTorch, with inputs already on the device, and PCA in scikit-learn on the CPU."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from sklearn.decomposition import PCA
from torch import Tensor

from timing import DEVICE, SMOKE, Case, report

COMPONENTS = 32


def shearlet_cases() -> Iterator[Case]:
    """Hard thresholding in 49 undecimated bands. Filter values do not affect the time."""
    side, count = (64, 2) if SMOKE else (512, 64 if DEVICE == "cuda" else 8)
    filters = torch.rand(49, side, side // 2 + 1, device=DEVICE)
    images = torch.randn(count, side, side, device=DEVICE)

    def denoise(chunk: Tensor) -> Tensor:
        bands = torch.fft.irfft2(torch.fft.rfft2(chunk)[:, None] * filters, norm="forward")
        return torch.fft.irfft2((torch.fft.rfft2(F.hardshrink(bands, 0.3)) * filters).sum(1))

    spread = torch.compile(lambda x: x[:, None] * filters[..., None])
    gather = torch.compile(lambda x: (x * filters[..., None]).sum(1))

    def fused(chunk: Tensor) -> Tensor:
        bands = torch.view_as_complex(spread(torch.view_as_real(torch.fft.rfft2(chunk))))
        bands = torch.fft.rfft2(F.hardshrink(torch.fft.irfft2(bands, norm="forward"), 0.3))
        return torch.fft.irfft2(torch.view_as_complex(gather(torch.view_as_real(bands))))

    def in_chunks(run: Callable[[Tensor], Tensor]) -> list[Tensor]:
        return [run(chunk) for chunk in images.split(8)]

    for level, run in (("stock", denoise), ("tuned", fused)):
        yield f"shearlet {side}x{side} {level}", partial(in_chunks, run), count, "images/s"


def fit_and_project(x: Tensor, precision: str) -> Tensor:
    torch.set_float32_matmul_precision(precision)
    centred = x - x.mean(0)
    vectors = torch.linalg.eigh(centred.T @ centred / (len(x) - 1))[1]
    return centred @ vectors[:, -COMPONENTS:]


def pca_cases() -> Iterator[Case]:
    """Centre, covariance, eigenvectors, then the projection on 32 components."""
    for rows, columns in [(1000, 64)] if SMOKE else [(4_000_000, 256), (500_000, 1024)]:
        rows //= 1 if DEVICE == "cuda" else 10
        x = torch.randn(rows, columns, device=DEVICE) * torch.linspace(0.1, 3, columns, device=DEVICE) + 5
        name = f"pca {rows}x{columns}"
        yield f"{name} stock", partial(fit_and_project, x, "highest"), rows, "rows/s"
        yield f"{name} tuned (tf32)", partial(fit_and_project, x, "high"), rows, "rows/s"
        if DEVICE == "cpu":
            for solver in ("covariance_eigh", "randomized"):
                run = partial(PCA(COMPONENTS, svd_solver=solver).fit_transform, x.numpy())
                yield f"{name} scikit-learn ({solver})", run, rows, "rows/s"


if __name__ == "__main__":
    report(*shearlet_cases(), *pca_cases())
