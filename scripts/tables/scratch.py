"""CNN-GRU-CRF from scratch, with default settings: the mean of three seeds."""

from collections.abc import Iterator
from statistics import mean

from tables import Row, Workshop

REFERENCES = {"ncbi-disease": 0.825, "bc5cdr": 0.826, "yidu-s4k": 0.812}


def rows(workshop: Workshop) -> Iterator[Row]:
    for corpus, reference in REFERENCES.items():
        folder, scores = workshop.data / corpus, []
        data: list[object] = [folder / "conll/train.tsv", "--dev", folder / "conll/devel.tsv"]
        test = folder / "conll/test.tsv"
        if corpus == "yidu-s4k":
            data, (test,) = [*sorted(folder.glob("*training*"))], folder.glob("*test*")
        for seed in range(1 if workshop.quick else 3):
            model = workshop.train(f"{corpus}-scratch-{seed}", "ner", *data, "--seed", seed, "--resume")
            scores.append(workshop.evaluate(model, test)["f1"])
        measure = f"test F1 ({', '.join(f'{score:.3f}' for score in scores)})"
        yield Row(corpus, "CNN-GRU-CRF", measure, mean(scores), f"{reference} (our PyTorch model, one seed)")
