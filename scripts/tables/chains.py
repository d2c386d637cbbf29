"""CNN-GRU-CRF on nested and discontinuous entities, with chains and with --flat; and on Ruijin round 1."""

import random
from collections.abc import Iterator
from pathlib import Path

from tables import Row, Workshop

Parts = tuple[list[object], Path]  # the arguments that give the training data, and the test data


def split(workshop: Workshop, name: str, folder: Path) -> Parts:
    """Deals the ids up to their first underscore, such as Chia's trials, 80 : 10 : 10."""
    documents = workshop.documents(folder)
    units = [Path(document["id"]).name.split("_")[0] for document in documents]
    if name == "ruijin":
        units = [document["id"] for document in documents]
    order = sorted(set(units))
    random.Random(0).shuffle(order)
    part_of = {unit: {0: "test", 1: "dev"}.get(i % 10, "train") for i, unit in enumerate(order)}
    train, dev, test = (
        workshop.save(f"{name}-{part}", [d for d, unit in zip(documents, units, strict=True) if part_of[unit] == part])
        for part in ("train", "dev", "test")
    )
    return [train, "--dev", dev], test


def converted_yidu(workshop: Workshop) -> Parts:
    train, test = (
        workshop.save(
            f"yidu-converted-{part}",
            workshop.documents(*sorted(workshop.data.glob(f"yidu-s4k/*{part}*")), "--discontinuous"),
        )
        for part in ("train", "test")
    )
    return [train], test


def rows(workshop: Workshop) -> Iterator[Row]:
    phee = workshop.data / "phee"
    corpora: dict[str, Parts] = {
        "phee": ([phee / "train", "--dev", phee / "dev"], phee / "test"),
        "chia": split(workshop, "chia", workshop.data / "chia"),
        "yidu-converted": converted_yidu(workshop),
    }
    for corpus, (data, test) in corpora.items():
        for method, options in {"chains": [], "flat": ["--flat"]}.items():
            scores = workshop.evaluate(workshop.train(f"{corpus}-{method}", "ner", *data, "--resume", *options), test)
            for kind in ("continuous", "discontinuous"):
                yield Row(
                    corpus, f"CNN-GRU-CRF, {method}", f"test F1, {scores[kind]['gold']} {kind}", scores[kind]["f1"]
                )
    if not workshop.quick:
        data, test = split(workshop, "ruijin", workshop.data / "ruijin-round1")
        f1 = workshop.evaluate(workshop.train("ruijin", "ner", *data, "--epochs", 4, "--resume"), test)["f1"]
        yield Row(
            "ruijin-round1", "CNN-GRU-CRF, 4 epochs", "test F1", f1, "0.7947 (the thesis, with ERNIE; split unknown)"
        )
