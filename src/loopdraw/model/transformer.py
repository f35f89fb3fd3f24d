"""The transformer (Vaswani et al. 2017) that every loop network is built from.

Attention is softmax(Q Kᵀ / √d) V. Blocks are pre-norm with SiLU, unless they are `classic`. A
condition c acts through FiLM (Perez et al. 2018): x (1 + scale(c)) + shift(c).
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.model.linear import Linear


@dataclass
class KVCache:
    """The keys and values of the tokens decoded so far."""

    entries: Tensor  # (layers, 2, B, heads, capacity, head width)
    length: int = 0

    def reserve(self, tokens: int) -> None:
        """Make room for this many more `tokens`."""
        if (missing := self.length + tokens - self.entries.shape[4]) > 0:
            self.entries = F.pad(self.entries, (0, 0, 0, max(missing, self.length // 2, 32)))

    def keep(self, rows: Tensor) -> None:
        """Drop all but these `rows` of the batch."""
        self.entries = self.entries[:, :, rows]


class Block(nn.Module):
    """Attention and a feed-forward layer. `classic` is the post-norm ReLU form of 2017."""

    def __init__(self, width: int, heads: int, hidden: int, classic: bool, condition: int) -> None:
        super().__init__()
        self.heads, self.classic = heads, classic
        self.qkv, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.widen, self.narrow = Linear(width, hidden), Linear(hidden, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.modulation = nn.Linear(condition, 2 * width) if condition else None
        if self.modulation is not None:
            nn.init.zeros_(self.modulation.weight)

    def attend(self, x: Tensor, mask: Tensor | None, past: Tensor | None) -> Tensor:
        """Self-attention. `past` is a view of the cache, whose last tokens are filled in here."""
        qkv = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.unbind()  # each (B, heads, T, head width)
        if past is not None:
            past[:, :, :, -x.shape[1] :] = qkv[1:]
            key, value = past
        if x.is_cpu and query.dtype == torch.bfloat16:  # the fused backward is six times slower
            scores = query * query.shape[-1] ** -0.5 @ key.mT
            scores = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
            mixed = scores.softmax(dim=-1) @ value
        else:
            mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=mask)
        return self.mix(mixed.transpose(1, 2).flatten(2))

    def forward(
        self, x: Tensor, mask: Tensor | None, condition: Tensor | None, past: Tensor | None
    ) -> Tensor:
        if self.classic:
            x = self.norm1(x + self.attend(x, mask, past))
            return self.norm2(x + self.narrow(F.relu(self.widen(x))))
        x = x + self.attend(self.norm1(x), mask, past)
        normed = self.norm2(x)
        if self.modulation is not None:
            scale, shift = self.modulation(condition)[:, None].float().chunk(2, dim=-1)
            normed = torch.addcmul(shift, normed, 1 + scale)
        return x + self.narrow(F.silu(self.widen(normed)))


class Transformer(nn.Module):
    """A stack of blocks. `condition` is the size of a vector that scales and shifts each one."""

    def __init__(
        self,
        layers: int,
        width: int,
        heads: int,
        hidden: int,
        *,
        causal: bool = False,
        classic: bool = False,
        condition: int = 0,
    ) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.blocks = nn.ModuleList(
            Block(width, heads, hidden, classic, condition) for _ in range(layers)
        )
        self.norm = nn.Identity() if classic else nn.LayerNorm(width)

    def new_cache(self, tokens: Tensor) -> KVCache:
        """An empty cache for batches like the (B, T, width) `tokens`."""
        batch, _, width = tokens.shape
        return KVCache(
            tokens.new_zeros(len(self.blocks), 2, batch, self.heads, 0, width // self.heads)
        )

    def forward(
        self,
        x: Tensor,
        *,
        real: Tensor | None = None,
        condition: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        """Transform (B, T, width) tokens.

        Args:
            real: (B, T) False at padding.
            condition: (B, condition) for FiLM.
            cache: Holds the tokens before `x`, and gains those of `x`.
        """
        count = x.shape[1]
        mask = None if real is None else real[:, None, None, :]
        if cache is not None:
            cache.reserve(count)
            cache.length += count
        seen = count if cache is None else cache.length
        if self.causal and count > 1:
            earlier = torch.ones(count, seen, dtype=torch.bool, device=x.device).tril(seen - count)
            mask = earlier if mask is None else mask & earlier
        for layer, block in enumerate(self.blocks):
            past = None if cache is None else cache.entries[layer, :, :, :, :seen]
            x = block(x, mask, condition, past)
        return self.norm(x)
