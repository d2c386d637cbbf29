"""A tagger behind FastAPI, as a peer for medley serve: server.py MODEL

/stock   pipeline("token-classification"), a request at a time
/tuned   waiting requests are gathered into one batch, and tagged as by files.py's tuned form

Both take {"text": "..."}. It logs its address, and scripts/load-test measures it.
"""

import asyncio
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import uvicorn
from fastapi import FastAPI, Response
from files import by_hand
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

from timing import DEVICE

Waiting = tuple[str, asyncio.Future[str]]


class Tagger:
    def __init__(self, folder: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForTokenClassification.from_pretrained(folder).eval()
        self.model.to(DEVICE, torch.bfloat16 if DEVICE == "cuda" else torch.float32)
        self.pipeline = pipeline(
            "token-classification", self.model, tokenizer=self.tokenizer, aggregation_strategy="first", device=DEVICE
        )
        self.thread = ThreadPoolExecutor(1)  # a fast tokenizer cannot be shared among threads
        self.waiting: list[Waiting] = []
        self.batcher: asyncio.Task[None] | None = None

    async def stock(self, note: dict[str, str]) -> dict[str, Any]:
        spans = await asyncio.get_running_loop().run_in_executor(self.thread, self.pipeline, note["text"])
        return note | {"entities": [{"label": s["entity_group"], "start": s["start"], "end": s["end"]} for s in spans]}

    async def tuned(self, note: dict[str, str]) -> Response:
        result: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.waiting.append((note["text"], result))
        if self.batcher is None or self.batcher.done():
            self.batcher = asyncio.create_task(self.run_batches())
        return Response(await result, media_type="application/json")

    async def run_batches(self) -> None:
        while self.waiting:
            batch, self.waiting, out = self.waiting, [], io.StringIO()
            texts = [text for text, _ in batch]
            await asyncio.get_running_loop().run_in_executor(
                self.thread, by_hand, self.tokenizer, self.model, texts, out
            )
            for (_, result), line in zip(batch, out.getvalue().splitlines(), strict=True):
                result.set_result(line)


def main(folder: str) -> None:
    tagger, app = Tagger(folder), FastAPI()
    app.post("/stock")(tagger.stock)
    app.post("/tuned")(tagger.tuned)
    uvicorn.run(app, host="127.0.0.1", port=0, access_log=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
