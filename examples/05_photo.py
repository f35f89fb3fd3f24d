"""Turn a picture of a chair into loops, edit them, and save the result.

python examples/05_photo.py [FOLDER [PHOTO]]

The first run downloads the pretrained networks. With no PHOTO, a made-up chair stands in.
"""

import sys
from pathlib import Path

import loopdraw as ld
from loopdraw.io.pictures import save_picture

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
if len(sys.argv) > 2:
    photo = sys.argv[2]
else:
    photo = ld.render(ld.make_shape("chairs", 100_000), colour="sienna", shadow=False)

model = ld.load_model("chair-photo")
seen = model.see(photo)  # point=(x, y) or box=(x0, y0, x1, y1) says which object
chair = model.predict(seen)

# The prediction is a stack like any other: widen the top of the back, and the rest follows.
wider = model.loop_model.edit(chair, [ld.Scale(plane=len(chair.heights) - 3, factor=1.3)])

ld.save_mesh(wider.to_mesh(), folder / "photo-chair.obj", force=True)
sheet = ld.contact_sheet([seen.image, chair, wider], labels=["picture", "loops", "edited"])
save_picture(sheet, folder / "photo.png", force=True)
print(folder / "photo.png")
