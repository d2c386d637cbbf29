"""Entity recognition with default settings."""

from collections.abc import Iterator

from tables import Row, Workshop

MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-cased"
RUNS = [
    ("ncbi-disease", MINILM, ""),
    ("bc5cdr", MINILM, ""),
    ("ncbi-disease", BERT, "0.853 (BERT-base, dmis-lab/biobert-pytorch)"),
]


def rows(workshop: Workshop) -> Iterator[Row]:
    for corpus, base, reference in RUNS:
        if workshop.quick and base == BERT:
            continue
        files, encoder = workshop.data / corpus / "conll", base.split("/")[1]
        arguments = ["ner", files / "train.tsv", "--dev", files / "devel.tsv", "--base", base, "--resume"]
        model = workshop.train(f"{corpus}-{encoder}", *arguments)
        yield Row(corpus, encoder, "test F1", workshop.evaluate(model, files / "test.tsv")["f1"], reference)
