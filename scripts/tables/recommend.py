"""Drug suggestions on diabetes-130, and what the assertion rules keep out of a graph of BC5CDR."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tables import Row, Workshop

PARTS = ("neighbours", "earlier")
KNOWN_LATER = "readmitted,discharge_disposition_id,time_in_hospital,num_medications,num_procedures,num_lab_procedures"
# Model-written from ICD-9-CM's categories. The fifth digit of 250 gives the type of diabetes.
CATEGORIES = {
    "410": "acute myocardial infarction",
    "428": "heart failure",
    "493": "asthma",
    "496": "chronic obstructive pulmonary disease",
    "584": "acute kidney failure",
    "585": "chronic kidney disease",
    "586": "kidney failure",
}


def meanings(code: str) -> Iterator[str]:
    category, _, detail = code.partition(".")
    if category in CATEGORIES:
        yield CATEGORIES[category]
    if category == "250" and len(detail) == 2:
        yield f"type {1 if detail[1] in '13' else 2} diabetes mellitus"
    if category == "250" and detail[:1] == "1":
        yield "diabetic ketoacidosis"


def suggestions(workshop: Workshop) -> Iterator[Row]:
    history, drugs = workshop.data / "diabetes-130/diabetic_data.csv", workshop.data / "kg-diabetes-drugs/triples.tsv"
    plain, coded, table = (workshop.work / name for name in ("kg-drugs", "kg-drugs-coded", "icd9.tsv"))
    with history.open() as file:
        codes = {stay[f"diag_{i}"] for stay in csv.DictReader(file) for i in (1, 2, 3)}
    table.write_text("".join(f"{code}\tis_a\t{name}\n" for code in sorted(codes) for name in meanings(code)))
    workshop.medley("graph", "build", drugs, "--out", plain)
    workshop.medley("graph", "build", drugs, table, "--out", coded)
    runs: dict[str, list[object]] = {
        "defaults": [plain],
        **{f"without {part}": [plain, "--without", part] for part in PARTS},
        "without columns known only at discharge": [plain, "--ignore", KNOWN_LATER],
        "with ICD-9 codes in the graph": [coded],
        "with codes, without indications": [coded, "--without", "indications"],
        "with codes, without side effects": [coded, "--without", "side-effects"],
    }
    for method, args in runs.items():
        scores = json.loads(workshop.medley("graph", "recommend", *args, "--history", history, "--evaluate", "--json"))
        for stays, part in (("all", scores), ("first", scores["first_stays"]), ("later", scores["later_stays"])):
            reference = f"{part['most_prescribed']:.4g} (most prescribed)"
            yield Row("diabetes-130", method, f"recall at 3, {stays} stays", part["recall"], reference)
        yield Row("diabetes-130", method, "share of given drugs excluded", scores["excluded"])


def lines(path: Path) -> list[dict[str, Any]]:
    with path.open() as file:
        return [json.loads(line) for line in file]


def stated(graph: Path, gold: list[dict[str, Any]]) -> set[tuple[str, str, str]]:
    """A graph's relations as BC5CDR counts them. An end that is no gold mention stands for itself."""
    concepts = {(d["id"], str(e["spans"])): e.get("concept", "").split("|") for d in gold for e in d["entities"]}
    return {
        (evidence["document"], head, tail)
        for edge in lines(graph / "edges.jsonl")
        for evidence in edge["evidence"]
        for head in concepts.get((evidence["document"], str(evidence["head"])), [edge["head"]])
        for tail in concepts.get((evidence["document"], str(evidence["tail"])), [edge["tail"]])
    }


def abstracts(workshop: Workshop) -> Iterator[Row]:
    conll, pubtator = workshop.data / "bc5cdr/conll", workshop.data / "bc5cdr/pubtator"
    train, dev, test = (pubtator / f"cdr_{part}set.pubtator.txt" for part in ("training", "development", "test"))
    tagger = workshop.train("bc5cdr-scratch-0", "ner", conll / "train.tsv", "--dev", conll / "devel.tsv")
    relater = workshop.train("bc5cdr-rel", "relation", train, "--dev", dev, "--resume")
    gold = workshop.documents(test)
    raw = workshop.save("bc5cdr-raw", [{"id": d["id"], "text": d["text"]} for d in gold])
    tagged, related = workshop.work / "bc5cdr-tagged.jsonl", workshop.work / "bc5cdr-related.jsonl"
    workshop.medley("predict", tagger, raw, "--out", tagged)
    workshop.medley("predict", relater, tagged, "--out", related)
    right = {(d["id"], r["head"], r["tail"]) for d in gold for r in d.get("concept_relations", [])}
    for name, args in (("on", []), ("off", ["--assertions", "off"])):
        graph, method = workshop.work / f"kg-bc5cdr-{name}", f"graph from raw text, assertions {name}"
        workshop.medley("graph", "build", related, *args, "--out", graph)
        found = stated(graph, gold)
        yield Row("bc5cdr", method, "edges", len(lines(graph / "edges.jsonl")))
        yield Row("bc5cdr", method, "precision", len(found & right) / len(found))
        yield Row("bc5cdr", method, "recall", len(found & right) / len(right))


def rows(workshop: Workshop) -> Iterator[Row]:
    yield from suggestions(workshop)
    yield from abstracts(workshop)
