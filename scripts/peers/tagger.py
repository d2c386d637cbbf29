"""CNN-GRU-CRF in PyTorch: cuDNN layers, and a CRF that steps through time as pytorch-crf does.

stock   eager
expert  each step replayed as one CUDA graph
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timing import DEVICE, SMOKE, Case, Work, graphed, report, sentence_lengths

VOCAB, EMBED, FILTERS, HIDDEN, TAGS = 5000, 128, 256, 256, 25
STEPS = 1 if SMOKE else 10


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCAB, EMBED)
        self.conv = nn.Conv1d(EMBED, FILTERS, 3, padding=1)
        self.gru = nn.GRU(FILTERS, HIDDEN, bidirectional=True)
        self.emit = nn.Linear(2 * HIDDEN, TAGS)
        self.moves = nn.Parameter(torch.randn(TAGS, TAGS) * 0.1)

    def emissions(self, ids: Tensor) -> Tensor:
        x = F.relu(self.conv(self.embed(ids).permute(1, 2, 0))).permute(2, 0, 1)
        return self.emit(self.gru(F.dropout(x, 0.5, self.training))[0])

    def loss(self, ids: Tensor, mask: Tensor, tags: Tensor) -> Tensor:
        scores = self.emissions(ids)
        gold = (scores.gather(2, tags[..., None])[..., 0] * mask).sum()
        gold = (
            gold + (self.moves.flatten().gather(0, (tags[:-1] * TAGS + tags[1:]).flatten()) * mask[1:].flatten()).sum()
        )
        alpha = scores[0]
        for score, live in zip(scores[1:], mask[1:], strict=True):
            alpha = torch.where(live[:, None], (alpha[..., None] + self.moves).logsumexp(1) + score, alpha)
        return (alpha.logsumexp(1).sum() - gold) / ids.shape[1]

    def decode(self, ids: Tensor, mask: Tensor) -> Tensor:
        scores = self.emissions(ids)
        best, back = scores[0], []
        for score, live in zip(scores[1:], mask[1:], strict=True):
            top, index = (best[..., None] + self.moves).max(1)
            best = torch.where(live[:, None], top + score, best)
            back.append(index)
        path = [best.argmax(1)]
        for index, live in zip(reversed(back), mask[1:].flip(0), strict=True):
            path.append(torch.where(live, index.gather(1, path[-1][:, None])[:, 0], path[-1]))
        return torch.stack(path[::-1])


def batch(lengths: Any) -> tuple[Tensor, Tensor, Tensor]:
    mask = (torch.arange(int(lengths.max()))[:, None] < torch.tensor(lengths)).to(DEVICE)
    ids = torch.randint(VOCAB, mask.shape, device=DEVICE)
    return ids, mask, torch.randint_like(ids, TAGS)


def cases(name: str, steps: list[Work], tokens: int) -> Iterator[Case]:
    replays = [graphed(step) for step in steps]
    yield f"{name} stock", lambda: [step() for step in steps], tokens, "tokens/s"
    yield f"{name} expert", lambda: [replay() for replay in replays], tokens, "tokens/s"


def main() -> None:
    torch.set_float32_matmul_precision("high")
    trained, frozen = Tagger().to(DEVICE), Tagger().to(DEVICE).eval()
    optimizer = torch.optim.Adam(trained.parameters(), fused=True, capturable=DEVICE == "cuda")

    def train_step(ids: Tensor, mask: Tensor, tags: Tensor) -> Work:
        def step() -> None:
            optimizer.zero_grad(set_to_none=False)
            trained.loss(ids, mask, tags).backward()
            nn.utils.clip_grad_norm_(trained.parameters(), 5.0)
            optimizer.step()

        return step

    def infer_step(ids: Tensor, mask: Tensor, _: Tensor) -> Work:
        return torch.no_grad()(lambda: frozen.decode(ids, mask))

    lengths = sentence_lengths(64 * STEPS).reshape(STEPS, -1)
    train = cases("cnn-gru-crf train batch 64", [train_step(*batch(row)) for row in lengths], int(lengths.sum()))
    size = 4096 if DEVICE == "cuda" else 64
    many = sentence_lengths(size * STEPS)
    many.sort()
    steps = [infer_step(*batch(row)) for row in many.reshape(STEPS, -1)]
    report(*train, *cases(f"cnn-gru-crf infer batch {size}", steps, int(many.sum())))


if __name__ == "__main__":
    main()
