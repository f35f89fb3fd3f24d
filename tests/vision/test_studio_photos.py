import io

import loopdraw as ld
from loopdraw.studio.actions import edit
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.uploads import open_file


def test_a_named_image_model_reads_the_studios_photos(seats, tiny, picture, tmp_path):
    ld.train_image(seats, tmp_path / "mine", as_="loops", epochs=1, loop_model="vases", **tiny)
    models, photo = ModelRegistry(tmp_path / "mine"), io.BytesIO()
    picture.save(photo, "PNG")
    work = open_file(models, photo.getvalue(), {"name": "seat.png", "model": "sofas"})
    assert (work["model"], work["title"]) == ("mine", "seat")
    edited = edit(models, work | {"edits": [{"edit": "scale", "plane": 20, "factor": 1.5}]})
    assert edited["stack"]["loops"][19] != work["base"]["loops"][19]
