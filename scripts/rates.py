"""Times whole commands from file to file, start-up included: rates.py MEDLEY_BINARY [OPTION...]

The inputs are made up, and each figure is the best of three runs with the files in the page cache.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image


def main(*medley: str) -> None:
    def show(work: str, amount: int, unit: str, *args: object) -> None:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([*medley, *map(str, args), "--quiet"], check=True)
            times.append(time.perf_counter() - start)
        print(f"| {work} | {min(times):.2f} | {amount / min(times):,.0f} {unit}/s |", flush=True)

    random = np.random.default_rng(0)
    print("| Work | Seconds | Rate |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for height, width, count in (512, 512, 128), (1841, 1955, 4), (28, 28, 2000):
            images = folder / f"{height}"
            images.mkdir()
            waves = 128 + 60 * np.outer(np.sin(np.arange(height) / 9), np.cos(np.arange(width) / 23))
            for i in range(count):
                Image.fromarray(random.normal(waves, 12).clip(0, 255).astype("u1")).save(images / f"{i}.png")
            show(
                f"denoise {count} PNG images of {height} x {width}",
                count,
                "images",
                "denoise",
                images,
                "--out",
                f"{images}-clean",
            )

        samples = 360 * 3600 * 8
        random.normal(200 * np.sin(np.arange(samples) / 20), 30, (2, samples)).T.astype("<i2").tofile(
            folder / "day.dat"
        )
        (folder / "day.hea").write_text(f"day 2 360 {samples}\n" + "day.dat 16 200 16 0\n" * 2)
        show(
            "denoise 8 hours of two-lead WFDB",
            2 * samples,
            "samples",
            "denoise",
            folder / "day.hea",
            "--out",
            folder / "clean.hea",
        )

        rows, table, pca = 400_000, folder / "table.npy", folder / "pca"
        np.save(table, random.standard_normal((rows, 256), "f4") * np.linspace(0.1, 3, 256, dtype="f4") + 5)
        show(
            "train pca, 400,000 x 256 `.npy` to 32",
            rows,
            "rows",
            "train",
            "pca",
            table,
            "--components",
            32,
            "--out",
            pca,
        )
        show("predict with it", rows, "rows", "predict", pca, table, "--out", folder / "reduced.npy")

        labels, beats, sensor = random.integers(0, 2, (20_000, 1)), folder / "beats.tsv", folder / "sensor"
        series = np.hstack([labels, random.normal(np.sin(np.arange(140) / (5 + labels)), 0.5)])
        np.savetxt(beats, series, "%.5g", "\t")
        np.savetxt(folder / "few.tsv", series[:500], "%.5g", "\t")
        show("train sensor, 500 series of 140", 500, "rows", "train", "sensor", folder / "few.tsv", "--out", sensor)
        show("predict 20,000 with it", len(series), "rows", "predict", sensor, beats, "--out", folder / "classes.jsonl")


if __name__ == "__main__":
    main(*sys.argv[1:])
