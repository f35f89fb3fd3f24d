"""A model's card: the README.md of its folder, in the form that the Hugging Face Hub shows."""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.files import write_bytes

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel

CARD = "README.md"
_TEMPLATE = """---
library_name: loopdraw
tags:
- 3d
- shape-generation
---

# A LoopDraw model

It makes, blends, completes and varies 3D shapes as stacks of cross-section loops.

```python
import loopdraw as ld

model = ld.load_model("OWNER/NAME")  # or the path of this folder
model.sample(4)[0].to_mesh().export("sample.stl")
```

| | |
|---|---|
| Network | {network}, with {parameters:,} parameters |
| Stacks | {config.planes} planes along {config.axis}, with {config.points} points in a loop |
| Up axis of its training files | {config.up} |
| Latent | {config.latent} numbers |
| Prior | {prior} |

## Training data

{data}

## Limits

It knows only the family that it was trained on, standing and facing as that did. It does not draw
detail that is finer than its planes and points. Samples can resemble training shapes, so share it
only where you could share those. `loopdraw evaluate MODEL DATA` measures how closely.
"""


def write_card(model: "LoopModel", folder: Path) -> None:
    """Write the card of `model` into `folder`, unless the file there has a user's own words."""
    path = folder / CARD
    if path.exists():
        old = path.read_bytes()
        if not path.is_file() or _signed(old.rpartition(b"\n<!--")[0]) != old:
            return
    paper = model.config.kind == "paper"
    fitted = "A rectified flow" if model.prior.is_learned else "Gaussians around training latents"
    text = _TEMPLATE.format(
        config=model.config,
        network="An autoregressive transformer VAE" if paper else "A transformer VAE",
        parameters=sum(parameter.numel() for parameter in model.network.parameters()),
        prior=fitted if model.default_prior == "fitted" else "N(0, I)",
        data=model.config.trained_on or "Not recorded.",
    )
    write_bytes(path, _signed(text.encode()), force=True)


def _signed(text: bytes) -> bytes:
    return text + b"\n<!-- Rewritten by each save until you edit it: %08x -->\n" % zlib.crc32(text)
