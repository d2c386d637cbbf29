"""Fine-tuned encoders, with default settings unless a row says otherwise."""

from collections.abc import Iterator

from tables import Row, Workshop

BERT = "google-bert/bert-base-cased"


def rows(workshop: Workshop) -> Iterator[Row]:
    if workshop.quick:
        return
    ncbi = workshop.data / "ncbi-disease/conll"
    model = workshop.train(
        "ncbi-bert", "ner", ncbi / "train.tsv", "--dev", ncbi / "devel.tsv", "--base", BERT, "--resume"
    )
    f1 = workshop.evaluate(model, ncbi / "test.tsv")["f1"]
    yield Row("ncbi-disease", "bert-base-cased", "test F1", f1, "0.853 (BERT-base, dmis-lab/biobert-pytorch)")

    yidu = workshop.data / "yidu-s4k"
    options = ["--base", "google-bert/bert-base-chinese", "--resume"]
    model = workshop.train("yidu-bert", "ner", *sorted(yidu.glob("*training*")), *options)
    f1 = workshop.evaluate(model, *yidu.glob("*test*"))["f1"]
    yield Row(
        "yidu-s4k", "bert-base-chinese", "test F1", f1, "0.8575 (the thesis, with ERNIE); 0.830 (BERT-CRF, eznlp)"
    )
