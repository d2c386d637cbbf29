"""Frequent itemsets of mushroom and chess, counted only, by pyfim's two fastest miners.

Both sides start from transactions in memory whose items are names, and end with the number of itemsets.
The files are read from the folder fimi in MEDLEY_DATA.
"""

import math
import os
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fim

from timing import SMOKE, Case, report

SUPPORTS = {"mushroom": 10, "chess": 60}  # per cent


def transactions(name: str) -> list[list[str]]:
    if SMOKE:
        rng = random.Random(0)
        return [[str(item) for item in range(12) if rng.random() < 0.8] for _ in range(200)]
    lines = Path(os.environ["MEDLEY_DATA"], "fimi", f"{name}.dat").read_text().splitlines()
    return [line.split() for line in lines]


def count(miner: Any, rows: list[list[str]], least: int) -> int:
    """A negative support is a count, and the report "#" gives only how many sets have each size and support."""
    return round(sum(miner(rows, target="s", supp=-least, report="#").values()))


def cases() -> Iterator[Case]:
    for name, percent in SUPPORTS.items():
        rows = transactions(name)
        for miner in fim.fpgrowth, fim.eclat:
            run = partial(count, miner, rows, math.ceil(len(rows) * percent / 100))
            yield f"itemsets {name} {percent}% pyfim ({miner.__name__})", run, run(), "itemsets/s"


if __name__ == "__main__":
    report(*cases())
