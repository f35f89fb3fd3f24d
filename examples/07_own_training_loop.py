"""Fine-tune a model in a training loop of your own, then give it a prior.

python examples/07_own_training_loop.py [FOLDER]
"""

import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import loopdraw as ld

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
torch.manual_seed(0)
model = ld.load_model("general")

tables = [ld.make_shape("objects", seed, style="table") for seed in range(24)]
loader = DataLoader(ld.StackDataset(tables), batch_size=8, shuffle=True)  # or a folder of meshes
optimizer = torch.optim.AdamW(model.network.parameters(), lr=2e-5)
for epoch in range(2):  # a few steps, to be quick
    for batch in loader:
        terms = model.loss(batch)  # "loss" is the sum of the rest; add your own terms to it
        optimizer.zero_grad()
        terms["loss"].backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {terms['loss']:.3f}")

# The old prior knows nothing of the new family. With thousands of latents, give it `steps=2000`.
model.fit_prior(model.encode(tables, refine=0), steps=0)
model.save(folder / "table-model", force=True)
ld.contact_sheet(model.sample(8), columns=4).save(folder / "tables.png")
