"""Optimise a latent through the decoder: give a vase a profile of your own.

python examples/06_optimise_a_latent.py [FOLDER]
"""

import sys
from pathlib import Path

import torch

import loopdraw as ld

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
folder.mkdir(parents=True, exist_ok=True)
model = ld.load_model("vases")
model.network.requires_grad_(False)

start = torch.tensor(model.encode([ld.make_shape("vases", 1, "urn")], refine=0))
z = start.clone().requires_grad_()
optimizer = torch.optim.Adam([z], lr=0.05)
for _ in range(50):
    drawn = model.decode_tensors(z)  # loops: (shapes, planes, slots, points, 2)
    wanted = 0.17 + 0.07 * torch.sin(11 * drawn.heights)  # the radius on each plane
    radii = drawn.loops.norm(dim=-1).mean(dim=-1)
    widest = radii.where(drawn.mask, 0).amax(dim=-1)
    loss = (widest - wanted).square().mean() + 1e-3 * (z - start).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"The profile is met to {(widest - wanted).abs().mean():.3f} of the height")
ld.contact_sheet(model.decode(torch.cat([start, z])), labels=["before", "after"]).save(
    folder / "optimised.png"
)
