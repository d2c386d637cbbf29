"""Relations: SemEval with both networks, BC5CDR and Chia on gold and predicted entities, and distant labels."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from tables import Row, Workshop
from tables.chains import split

BERT, MINILM = "google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2"
CNN, AVERAGED = "piecewise CNN", "piecewise CNN, mean of 3 seeds"

# Common ways of saying that a gene bears on a phenotype. They were written before any score was seen.
PGR_PHRASES = [
    "mutations in",
    "mutations cause",
    "caused by mutations",
    "associated with",
    "variants in",
    "responsible for",
    "due to",
    "leads to",
    "results in",
    "linked to",
    "risk of",
    "implicated in",
]


def mean_f1(workshop: Workshop, name: str, data: list[object], test: Path, seeds: int = 1) -> float:
    models = [workshop.train(f"{name}-{seed}", "relation", *data, "--seed", seed, "--resume") for seed in range(seeds)]
    return sum(float(workshop.evaluate(model, test)["f1"]) for model in models) / len(models)


def semeval(workshop: Workshop) -> Iterator[Row]:
    train, test = (workshop.data / "semeval2010-task8" / name for name in ("train_file.txt", "test_file_full.txt"))
    measure = "official macro F1"
    yield Row("semeval", AVERAGED, measure, mean_f1(workshop, "semeval-cnn", [train], test, 3))
    yield Row("semeval", CNN, measure, mean_f1(workshop, "semeval-cnn", [train], test))
    for part in ("pooling", "affixes"):
        f1 = mean_f1(workshop, f"semeval-cnn-no-{part}", [train, "--without", part], test)
        yield Row("semeval", f"{CNN}, without {part}", measure, f1)
    if not workshop.quick:
        model = workshop.train("semeval-bert", "relation", train, "--base", BERT, "--resume")
        yield Row("semeval", "BERT-base", measure, workshop.evaluate(model, test)["f1"], "0.896 (the thesis)")


def parts(workshop: Workshop) -> Iterator[Row]:
    """What each part gives MiniLM, on a little of SemEval."""
    folder = workshop.data / "semeval2010-task8"
    train = workshop.save("semeval-few", workshop.documents(folder / "train_file.txt")[:1000])
    for without in ("", "types", "markers,types", "markers,types,pooling"):
        options = ["--base", MINILM, "--epochs", 3, f"--without={without}", "--resume"]
        model = workshop.train(f"semeval-few-{without or 'all'}", "relation", train, *options)
        method = "MiniLM, 1,000 sentences" + (without and f", without {without}")
        yield Row("semeval", method, "official macro F1", workshop.evaluate(model, folder / "test_file_full.txt")["f1"])


def documents(workshop: Workshop) -> Iterator[Row]:
    conll, pubtator = workshop.data / "bc5cdr/conll", workshop.data / "bc5cdr/pubtator"
    train, dev, test = (pubtator / f"cdr_{part}set.pubtator.txt" for part in ("training", "development", "test"))
    chia, chia_test = split(workshop, "chia", workshop.data / "chia")
    bc5cdr_tagger = workshop.train("bc5cdr-scratch-0", "ner", conll / "train.tsv", "--dev", conll / "devel.tsv")
    corpora: dict[str, tuple[list[object], Path, Path]] = {
        "bc5cdr": ([train, "--dev", dev], test, bc5cdr_tagger),
        "chia": ([*chia, "--epochs", 6], chia_test, workshop.train("chia-chains", "ner", *chia, "--resume")),
    }
    for corpus, (data, gold, tagger) in corpora.items():
        model = workshop.train(f"{corpus}-rel", "relation", *data, "--resume")
        yield Row(corpus, CNN, "F1, gold entities", workshop.evaluate(model, gold)["f1"])
        f1 = workshop.evaluate(model, gold, "--tagger", tagger)["f1"]
        yield Row(corpus, CNN, "F1, predicted entities", f1)
    f1 = mean_f1(workshop, "chia-no-types", [*chia, "--epochs", 6, "--without", "types"], chia_test)
    yield Row("chia", f"{CNN}, without types", "F1, gold entities", f1)


def filtered(workshop: Workshop, name: str, *args: object) -> list[str]:
    """Returns the ids of the records that the filter leaves out."""
    listing = workshop.work / f"{name}.filtered.jsonl"
    workshop.train(name, "relation", *args, "--epochs", 1, "--filter", "--filtered", listing)
    return [json.loads(line)["id"] for line in listing.read_text().splitlines()]


def finds(corpus: str, method: str, doubted: set[str], wrong: set[str]) -> Iterator[Row]:
    yield Row(corpus, method, "labels doubted", len(doubted))
    yield Row(corpus, method, f"wrong among them, of {len(wrong)} wrong", len(doubted & wrong))


def pgr(workshop: Workshop) -> Iterator[Row]:
    test = workshop.data / "pgr/test.tsv"
    checked, train = workshop.documents(test), workshop.documents(workshop.data / "pgr/train.tsv")
    tested = {d["split_group"] for d in checked}
    clean = workshop.save("pgr-train", [d for d in train if d["split_group"] not in tested])
    phrases = workshop.work / "pgr-phrases.tsv"
    phrases.write_text("".join(f"Gene-Phenotype\t{phrase}\n" for phrase in PGR_PHRASES))
    relation = [{"label": "Gene-Phenotype", "head": "T1", "tail": "T2"}]
    wrong = {d["id"] for d in checked if "distant_label" in d}
    distant = [d | {"relations": relation * d["distant_label"]} if d["id"] in wrong else d for d in checked]
    everything = [clean, workshop.save("pgr-distant", distant), "--dev", clean]
    yield Row("pgr", AVERAGED, "F1", mean_f1(workshop, "pgr", [clean], test, 3))
    methods: dict[str, list[object]] = {"filter": [], "filter and phrases": ["--phrases", phrases]}
    for method, options in methods.items():
        name = "pgr-" + method.replace(" ", "-")
        yield Row("pgr", f"{AVERAGED}, {method}", "F1", mean_f1(workshop, name, [clean, "--filter", *options], test, 3))
        doubted = set(filtered(workshop, name, *everything, *options)) & {d["id"] for d in checked}
        yield from finds("pgr", method, doubted, wrong)


def gids(workshop: Workshop) -> Iterator[Row]:
    """There is no training file, so the larger one serves."""
    train, test = workshop.data / "gids/test.tsv", workshop.data / "gids/dev.tsv"
    yield Row("gids", CNN, "macro F1", mean_f1(workshop, "gids", [train], test))
    yield Row("gids", f"{CNN}, filter", "macro F1", mean_f1(workshop, "gids-filter", [train, "--filter"], test))


def conllu(folder: Path) -> str:
    """Writes the parses of SemEval's training sentences as CoNLL-U."""
    rows, trees = (folder / "train.txt").read_text().splitlines(), (folder / "train.txt.dep").read_text().split("\n\n")
    lines = []
    for row, tree in zip(rows, trees, strict=False):
        forms = [form for form in row.split("\t")[3].split() if form not in ("<e1>", "</e1>", "<e2>", "</e2>")]
        arcs = {int(word): (head, label) for head, word, label in (arc.split("\t") for arc in tree.splitlines())}
        lines += [f"{i}\t{form}\t_\t_\t_\t_\t{arcs[i][0]}\t{arcs[i][1]}\t_\t_" for i, form in enumerate(forms, 1)]
        lines.append("")
    return "\n".join(lines)


def planted(workshop: Workshop) -> Iterator[Row]:
    """Gives a fifth of SemEval's training sentences the label of another."""
    folder = workshop.data / "semeval2010-task8"
    clean, chance = workshop.documents(folder / "train_file.txt"), random.Random(0)
    noisy = [
        d | {"relations": chance.choice(clean).get("relations", [])} if chance.random() < 0.2 else d for d in clean
    ]
    labels = [[[r["label"] for r in d.get("relations", [])] for d in side] for side in (clean, noisy)]
    wrong = {d["id"] for d, true, given in zip(clean, *labels, strict=True) if true != given}
    train, parses = workshop.save("semeval-noisy", noisy), workshop.work / "semeval.conllu"
    parses.write_text(conllu(workshop.data / "semeval2010-task8-deps"))
    test = folder / "test_file_full.txt"
    yield Row("semeval, noisy", CNN, "macro F1", mean_f1(workshop, "noisy", [train], test))
    methods: dict[str, list[object]] = {"filter": [], "filter and parses": ["--parses", parses]}
    for method, options in methods.items():
        name = "noisy-" + method.replace(" ", "-")
        f1 = mean_f1(workshop, name, [train, "--filter", *options], test)
        yield Row("semeval, noisy", f"{CNN}, {method}", "macro F1", f1)
        yield from finds(
            "semeval, noisy", method, set(filtered(workshop, name, train, "--dev", train, *options)), wrong
        )


def rows(workshop: Workshop) -> Iterator[Row]:
    for table in (semeval, pgr, gids, planted) if workshop.quick else (semeval, parts, documents, pgr, gids, planted):
        yield from table(workshop)
