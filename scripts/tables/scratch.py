"""CNN-GRU-CRF from scratch, with default settings: the mean of three seeds, and one seed with word vectors."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from tables import Row, Workshop

REFERENCES = {"ncbi-disease": 0.825, "bc5cdr": 0.826, "yidu-s4k": 0.812}


def word_vectors(workshop: Workshop) -> Path:
    """MiniLM's embeddings of whole words, cut to 100 principal components, in GloVe's format."""
    import numpy as np
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    name, path = "sentence-transformers/all-MiniLM-L6-v2", workshop.work / "minilm-vectors.txt"
    words = Path(hf_hub_download(name, "vocab.txt")).read_text().rstrip("\n").split("\n")
    table = load_file(hf_hub_download(name, "model.safetensors"))["embeddings.word_embeddings.weight"]
    table = table - table.mean(0)
    table = table @ np.linalg.eigh(table.T @ table)[1][:, -100:]
    lines = (" ".join([w, *(f"{x:.4f}" for x in row)]) for w, row in zip(words, table, strict=True) if w.isalpha())
    path.write_text("\n".join(lines) + "\n")
    return path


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
        if corpus == "ncbi-disease":
            model = workshop.train("ncbi-vectors", "ner", *data, "--vectors", word_vectors(workshop), "--resume")
            yield Row(corpus, "CNN-GRU-CRF, word vectors", "test F1, seed 0", workshop.evaluate(model, test)["f1"])
