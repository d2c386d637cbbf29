"""What each head and augmentation add to MiniLM on NCBI-disease, with all and with a tenth of the training data."""

import json
from collections.abc import Iterator

from tables import Row, Workshop

MINILM, MASKED = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-cased"
VARIANTS = {
    "finetune": [],
    "finetune-crf": ["--arch", "finetune-crf"],
    "finetune, sentence loss": ["--sentence-loss", "0.1"],
    "hybrid": ["--arch", "hybrid"],
    "finetune, augmented": [],
}


def rows(workshop: Workshop) -> Iterator[Row]:
    files = workshop.data / "ncbi-disease/conll"
    documents = workshop.documents(files / "train.tsv")
    parts = {"all": documents, "a tenth": documents[: len(documents) // 10]}
    for part, chosen in parts.items():
        for method, options in VARIANTS.items():
            name = f"ncbi-{len(chosen)}"
            train = workshop.save(name, chosen)
            if "augmented" in method:
                original, train = train, workshop.work / f"{name}-augmented.jsonl"
                if not train.exists():
                    workshop.medley("augment", original, "--base", MASKED, "--out", train)
            name += "-" + method.replace(",", "").replace(" ", "-")
            model = workshop.train(
                name, "ner", train, "--dev", files / "devel.tsv", "--base", MINILM, "--resume", *options
            )
            dev = json.loads((model / "medley.json").read_text())["scores"]["dev_f1"]
            yield Row(f"ncbi-disease, {part}", f"MiniLM, {method}", "dev F1", dev)
            yield Row(
                f"ncbi-disease, {part}",
                f"MiniLM, {method}",
                "test F1",
                workshop.evaluate(model, files / "test.tsv")["f1"],
            )
