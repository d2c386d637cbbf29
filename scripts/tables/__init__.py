"""What the tables of scripts/reproduce share."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import DataSets


@dataclass(frozen=True)
class Row:
    data: str
    method: str
    measure: str
    score: float
    reference: str = ""  # a published or peer figure, and whose it is


@dataclass(frozen=True)
class Workshop:
    binary: str
    data: DataSets
    work: Path
    quick: bool

    def medley(self, *args: object) -> str:
        """Runs the command, and returns its standard output."""
        return subprocess.run([self.binary, *map(str, args)], check=True, stdout=subprocess.PIPE, text=True).stdout

    def train(self, name: str, *args: object) -> Path:
        """Returns the model with this name, training it with `medley train ARGS` unless it exists."""
        model = self.work / name
        if not model.exists():
            self.medley("train", *args, "--out", model)
        return model

    def documents(self, *args: object) -> list[dict[str, Any]]:
        """Returns the documents of `medley convert ARGS`."""
        return [json.loads(line) for line in self.medley("convert", *args, "--to", "jsonl").rstrip("\n").split("\n")]

    def save(self, name: str, documents: list[dict[str, Any]]) -> Path:
        path = self.work / f"{name}.jsonl"
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))
        return path

    def evaluate(self, model: Path, *args: object) -> dict[str, Any]:
        return json.loads(self.medley("eval", model, *args, "--json"))
