"""Gibbs sampling in tomotopy on all cores: 50 copies of 1,500 abstracts, 100 topics, 200 sweeps.

    lda.py --write FILE    writes the abstracts, one a line and cut into words, for `medley bench lda --text FILE`
    lda.py [FILE]          times tomotopy on them

They are BC5CDR's if MEDLEY_DATA holds it, and otherwise made up in its shape. The time runs from documents
in memory to a fitted model, and both sides learn alpha every ten sweeps.
"""

import argparse
import json
import os
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np

SMOKE = bool(os.environ.get("PEERS_SMOKE"))
TOPICS, COPIES, SWEEPS = (100, 1, 2) if SMOKE else (100, 50, 200)
STOP_WORDS = 30  # the commonest words are left out


def bc5cdr(folder: Path) -> list[list[str]]:
    texts: dict[str, list[str]] = {}
    for path in sorted(folder.glob("*.txt")):
        for key, text in re.findall(r"^(\d+)\|[ta]\|(.*)", path.read_text(), re.MULTILINE):
            texts.setdefault(key, []).extend(re.findall(r"[a-z]{3,}", text.lower()))
    stop = {word for word, _ in Counter(word for text in texts.values() for word in text).most_common(STOP_WORDS)}
    return [[word for word in text if word not in stop] for text in texts.values()]


def made_up() -> list[list[str]]:
    """A word's rank follows Zipf's law, in the order of the whole language or of one of three subjects."""
    random, words, subjects = np.random.default_rng(0), 12000, 100
    documents = []
    for length in np.maximum(random.normal(115, 45, 1500).astype(int), 10):
        own = np.append(0, random.integers(1, subjects + 1, 3))
        ranks = (words ** random.random(length)).astype(int) - 1
        documents.append(
            [f"w{word}" for word in (ranks + random.choice(own, length) * (words // (subjects + 1))) % words]
        )
    return documents


def abstracts() -> list[list[str]]:
    folder = Path(os.environ.get("MEDLEY_DATA", "."), "bc5cdr", "pubtator")
    return bc5cdr(folder) if folder.is_dir() else made_up()


def time_tomotopy(documents: list[list[str]], sweeps: int) -> None:
    import tomotopy

    model = tomotopy.LDAModel(k=TOPICS, alpha=0.1, eta=0.01, seed=0)
    for document in documents[: 20 if SMOKE else None] * COPIES:
        model.add_doc(document)
    start = time.perf_counter()
    model.train(sweeps, workers=len(os.sched_getaffinity(0)))
    rate = round(model.num_words * sweeps / (time.perf_counter() - start), 1)
    print(json.dumps({"case": f"lda {TOPICS} topics tomotopy", "rate": rate, "unit": "tokens/s"}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--write", type=Path, metavar="FILE")
    parser.add_argument("--sweeps", type=int, default=SWEEPS, help="fewer give a quick estimate")
    args = parser.parse_args()
    documents = [line.split() for line in args.file.read_text().splitlines()] if args.file else abstracts()
    if args.write:
        args.write.write_text("".join(" ".join(document) + "\n" for document in documents))
    else:
        time_tomotopy(documents, args.sweeps)


if __name__ == "__main__":
    main()
