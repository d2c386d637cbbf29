"""The sensor classifier: clean and under noise, with each stage on and off."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tables import Row, Workshop

SERIES = {
    "ECG200": ("ucr-ecg200/ecg200_{}.tsv", "0.88 (1-NN, UCR archive)"),
    "ECGFiveDays": ("ucr-ecgfivedays/ecgfivedays_{}.tsv", "0.797 (1-NN, UCR archive)"),
    "Epilepsy": ("uea-epilepsy/epilepsy_{}.ts", ""),
}
ECG5000 = "ucr-ecg5000-train/ecg5000_train.tsv"
DECIBELS, DRAWS, FOLDS = (40, 30, 20, 10, 5), 5, 5
FEATURE_STAGES = ("noise", "denoise", "ioca", "ramps", "bands", "statistics", "filters")
LATER_STAGES = ("fuzzy", "reliability", "pca", "whitening")
SERIES_ONLY = ("noise", "denoise", "bands", "filters")
RECORDS = ("100", "207", "208")


@dataclass(frozen=True)
class Series:
    values: NDArray[np.float64]  # rows x channels x samples
    labels: NDArray[np.str_]

    @staticmethod
    def read(path: Path) -> "Series":
        lines = [line for line in path.read_text().splitlines() if line and line[0] not in "#@"]
        if path.suffix == ".ts":
            rows = [(cells[-1], [c.split(",") for c in cells[:-1]]) for cells in (line.split(":") for line in lines)]
        else:
            rows = [(cells[0], [cells[1:]]) for cells in map(str.split, lines)]
        return Series(np.array([row[1] for row in rows], dtype=np.float64), np.array([row[0] for row in rows]))

    def take(self, chosen: NDArray[np.bool_]) -> "Series":
        return Series(self.values[chosen], self.labels[chosen])

    def noisy(self, decibels: int) -> "Series":
        """All draws, one after another. The noise is that far below each channel's variance in each row."""
        values = np.tile(self.values, (DRAWS, 1, 1))
        noise = np.random.default_rng(decibels).standard_normal(values.shape)
        return Series(
            values + noise * values.std(2, keepdims=True) / 10 ** (decibels / 20), np.tile(self.labels, DRAWS)
        )

    def write(self, path: Path) -> Path:
        if not path.exists():
            rows = (":".join(",".join(f"{v:.7g}" for v in channel) for channel in row) for row in self.values)
            body = "".join(f"{row}:{label}\n" for row, label in zip(rows, self.labels, strict=True))
            path.write_text(f"@problemName sensor\n@classLabel true {' '.join(np.unique(self.labels))}\n@data\n{body}")
        return path


def switched(without: str) -> tuple[str, list[str]]:
    return (f"without {without}", ["--without", without]) if without else ("defaults", [])


def train(workshop: Workshop, name: str, without: str, *args: object) -> Path:
    return workshop.train(f"sensor-{name}-{without or 'all'}", "sensor", *args, *switched(without)[1], "--quiet")


def evaluate(workshop: Workshop, model: Path, gold: Path) -> dict[str, Any]:
    return workshop.evaluate(model, gold, "--quiet")


def reported(model: Path) -> dict[str, Any]:
    return json.loads((model / "medley.json").read_text())["scores"]


def summary(data: str, method: str, split: str, scores: dict[str, Any]) -> Iterator[Row]:
    for key in ("accuracy", "macro_f1", "calibration_error"):
        yield Row(data, method, f"{split} {key.replace('_', ' ').replace('f1', 'F1')}", scores[key])


def cross_validated(workshop: Workshop, name: str, path: Path) -> Iterator[Row]:
    """The figures by which the defaults were chosen: they use the training file alone."""
    series = Series.read(path)
    fold_of = np.empty(len(series.labels), dtype=np.int64)
    fold_of[np.argsort(series.labels, kind="stable")] = np.arange(len(fold_of)) % FOLDS
    clean = noisy = 0.0
    for fold in range(FOLDS):
        held, stem = series.take(fold_of == fold), workshop.work / f"sensor-{name}-fold{fold}"
        rest, dev = series.take(fold_of != fold).write(Path(f"{stem}-rest.ts")), held.write(Path(f"{stem}-held.ts"))
        model, share = train(workshop, f"{name}-fold{fold}", "", rest, "--dev", dev), len(held.labels) / len(fold_of)
        clean += share * reported(model)["accuracy"]
        noisy += share * evaluate(workshop, model, held.noisy(5).write(Path(f"{stem}-5dB.ts")))["accuracy"]
    yield Row(name, "defaults", "cross-validated accuracy", clean)
    yield Row(name, "defaults", "cross-validated accuracy at 5 dB", noisy)


def tested(workshop: Workshop, name: str, without: str) -> Iterator[Row]:
    pattern, reference = SERIES[name]
    method, test = switched(without)[0], workshop.data / pattern.format("test")
    model = train(workshop, name, without, workshop.data / pattern.format("train"), "--dev", test)  # only scored
    scores = evaluate(workshop, model, test)
    yield Row(name, method, "test accuracy", scores["accuracy"], "" if without else reference)
    if not without:
        yield from list(summary(name, method, "test", scores))[1:]
    for decibels in DECIBELS[-1:] if without else DECIBELS:
        noisy = Series.read(test).noisy(decibels).write(workshop.work / f"sensor-{name}-{decibels}dB.ts")
        yield Row(name, method, f"test accuracy at {decibels} dB", evaluate(workshop, model, noisy)["accuracy"])


def cardiotocography(workshop: Workshop, without: str) -> Iterator[Row]:
    columns = ["--label", "NSP", "--group", "FileName", "--ignore", "CLASS"]
    model = train(workshop, "ctg", without, workshop.data / "cardiotocography/ctg.csv", *columns, "--folds", FOLDS)
    yield from summary("cardiotocography", switched(without)[0], "by recording,", reported(model))


def beats(workshop: Workshop) -> Iterator[Row]:
    headers = {record: workshop.data / "mitdb" / f"{record}.hea" for record in RECORDS}
    model = train(workshop, "mitdb", "", *headers.values(), "--folds", FOLDS)
    yield from summary("MIT-BIH beats", "defaults", "by minute,", reported(model))
    for record, header in headers.items():
        others = [other for other in headers.values() if other != header]
        scores = evaluate(workshop, train(workshop, f"mitdb-not-{record}", "", *others), header)
        yield from summary("MIT-BIH beats", "defaults", f"record {record} held out,", scores)


def mislabelled(workshop: Workshop, name: str) -> Iterator[Row]:
    """Reliability is meant for training rows that are wrong, so give a fifth of them another label."""
    pattern = SERIES[name][0]
    series, test = Series.read(workshop.data / pattern.format("train")), workshop.data / pattern.format("test")
    classes, class_of = np.unique(series.labels, return_inverse=True)
    for without in ("", "reliability"):
        accuracies = []
        for draw in range(DRAWS):
            random = np.random.default_rng(draw)
            shift = (random.permutation(len(class_of)) % 5 == 0) * random.integers(1, len(classes), len(class_of))
            stem = f"{name}-mislabelled{draw}"
            spoilt = Series(series.values, classes[(class_of + shift) % len(classes)])
            model = train(workshop, stem, without, spoilt.write(workshop.work / f"sensor-{stem}.ts"), "--dev", test)
            accuracies.append(reported(model)["accuracy"])
        yield Row(name, switched(without)[0], "test accuracy, a fifth of training labels wrong", mean(accuracies))


def rows(workshop: Workshop) -> Iterator[Row]:
    yield from beats(workshop)
    for without in ("", *FEATURE_STAGES, *LATER_STAGES):
        for name in SERIES:
            yield from tested(workshop, name, without)
        if without not in SERIES_ONLY:
            yield from cardiotocography(workshop, without)
    for name, (pattern, _) in SERIES.items():
        yield from mislabelled(workshop, name)
        yield from cross_validated(workshop, name, workshop.data / pattern.format("train"))
    yield from cross_validated(workshop, "ECG5000", workshop.data / ECG5000)
