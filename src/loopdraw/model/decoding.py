"""Autoregressive decoding with a key-value cache. A `Strategy` chooses the tokens."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from loopdraw.model.transformer import KVCache, Transformer

T = TypeVar("T")


class Step(NamedTuple):
    """What a strategy feeds the decoder next."""

    tokens: Tensor  # (active rows, T, width)
    keep: Tensor | None = None  # which rows of the last step go on; finished ones cost nothing
    rewind: int = 0  # forget this many of the latest tokens first, to put edited ones there


# A decoding strategy yields steps, is sent the (rows, width) state after each one's last token,
# and returns its result as soon as every row is done.
Strategy = Generator[Step, Tensor, T]


@torch.inference_mode()
def decode(decoder: Transformer, strategy: Strategy[T]) -> T:
    """Run `strategy` on the causal `decoder`, and return its result."""
    cache: KVCache | None = None
    try:
        step = next(strategy)
        while True:
            if cache is None:
                cache = decoder.new_cache(step.tokens)
            elif step.keep is not None:
                cache.keep(step.keep)
            cache.length -= step.rewind
            step = strategy.send(decoder(step.tokens, cache=cache)[:, -1])
    except StopIteration as end:
        return end.value
