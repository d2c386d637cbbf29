"""Compares medley with transformers on real models and whole corpora: parity.py [MODEL_FOLDER]

Run it from the repository's root, with Go, and with MEDLEY_DATA set. It checks token ids and offsets on BC5CDR and
Yidu-S4K, and the logits of dslim/bert-base-NER. Given a folder that medley trained, it also compares the tags.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from seqeval.metrics.sequence_labeling import get_entities
from transformers import AutoModelForTokenClassification, AutoTokenizer

DATA = Path(os.environ["MEDLEY_DATA"])


def medley(*args: object, texts: list[str]) -> list[Any]:
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    output = subprocess.check_output(["go", "run", *map(str, args)], input=lines, text=True)
    return [json.loads(line) for line in output.rstrip("\n").split("\n")]


def fetch(name: str) -> str:
    return snapshot_download(name, allow_patterns=["config.json", "model.safetensors", "vocab.txt", "token*.json"])


def sentences(path: Path) -> list[str]:
    return [" ".join(line.split("\t")[0] for line in s.splitlines()) for s in path.read_text().strip().split("\n\n")]


def corpora() -> dict[str, list[str]]:
    pubtator = [line for path in sorted(DATA.glob("bc5cdr/pubtator/*")) for line in path.read_text().splitlines()]
    yidu = [line for path in sorted(DATA.glob("yidu-s4k/*")) for line in path.read_text("utf-8-sig").split("\n")]
    return {
        "BC5CDR titles and abstracts": [line.split("|", 2)[2] for line in pubtator if "|t|" in line or "|a|" in line],
        "BC5CDR sentences": [text for path in sorted(DATA.glob("bc5cdr/conll/*")) for text in sentences(path)],
        "Yidu-S4K": [json.loads(line)["originalText"] for line in yidu if line.startswith("{")],
    }


def tokens_agree() -> bool:
    agree = True
    for vocabulary, lower in (("cased", False), ("uncased", True), ("chinese", False), ("chinese", True)):
        folder = DATA / f"bert-vocab/bert-base-{vocabulary}"
        reference = AutoTokenizer.from_pretrained(folder, tokenizer_type="bert", do_lower_case=lower).backend_tokenizer
        for name, texts in corpora().items():
            ours = medley("./scripts/dump", "tokens", folder, "lower" if lower else "keep", texts=texts)
            theirs = reference.encode_batch(texts, add_special_tokens=False)
            wanted = [[[i, *span] for i, span in zip(e.ids, e.offsets, strict=True)] for e in theirs]
            differing = sum(mine != other for mine, other in zip(ours, wanted, strict=True))
            print(f"{name}, {vocabulary} vocabulary, lower-casing {lower}: {differing} of {len(texts)} texts differ")
            agree &= differing == 0
    return agree


@torch.no_grad()
def word_logits(folder: str, texts: list[str]) -> tuple[Any, list[tuple[Any, list[tuple[int, int]]]]]:
    """Returns the configuration and, for each text, the logits and the span of each word."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForTokenClassification.from_pretrained(folder)
    found = []
    for encoding in tokenizer.backend_tokenizer.encode_batch(texts):
        words = sorted(set(encoding.word_ids) - {None})
        logits = model(torch.tensor([encoding.ids])).logits[0, [encoding.word_to_tokens(word)[0] for word in words]]
        found.append((logits, [encoding.word_to_chars(word) for word in words]))
    return model.config, found


def logits_agree() -> bool:
    folder, texts = fetch("dslim/bert-base-NER"), sentences(DATA / "bc5cdr/conll/test.tsv")[:200]
    ours, (_, theirs) = medley("./scripts/dump", "logits", folder, "auto", texts=texts), word_logits(folder, texts)
    error = max(
        (torch.tensor(mine) - logits.flatten()).abs().max().item()
        for mine, (logits, _) in zip(ours, theirs, strict=True)
    )
    print(f"dslim/bert-base-NER: the largest difference in a logit over {len(texts)} sentences is {error:.1e}")
    return bool(error <= 1e-4)


def tags_agree(folder: str) -> bool:
    """medley decodes under BIO's constraints, so it must agree wherever the likeliest tags keep to them."""
    texts = sentences(DATA / "ncbi-disease/conll/test.tsv")
    ours, (config, theirs) = (
        medley("./cmd/medley", "predict", folder, "--precision", "fp32", texts=texts),
        word_logits(folder, texts),
    )
    malformed = differing = 0
    for document, (logits, spans) in zip(ours, theirs, strict=True):
        tags = [config.id2label[tag] for tag in logits.argmax(-1).tolist()]
        chunks = get_entities(tags)
        if any(tags[first][0] == "I" for _, first, _ in chunks):
            malformed += 1
        else:
            wanted = [(label, [[spans[first][0], spans[last][1]]]) for label, first, last in chunks]
            differing += wanted != [(e["label"], e["spans"]) for e in document["entities"]]
    print(f"{folder}: {differing} of {len(texts) - malformed} sentences differ; {malformed} more are not valid BIO")
    return differing == 0


if __name__ == "__main__":
    sys.exit(not all([tokens_agree(), logits_agree(), *map(tags_agree, sys.argv[1:])]))
