import io

import loopdraw as ld
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.results import Workshop
from loopdraw.studio.uploads import photo


def test_a_named_image_model_reads_the_studios_photos(seats, tiny, picture, tmp_path):
    ld.train_image(seats, tmp_path / "mine", as_="loops", epochs=1, loop_model="vases", **tiny)
    workshop, file = Workshop(ModelRegistry(tmp_path / "mine")), io.BytesIO()
    picture.save(file, "PNG")
    assert workshop.models.photo_names[0] == "mine"
    work = photo(workshop, file.getvalue(), {"name": "seat.png", "model": "mine"})
    assert (work["model"], work["title"]) == ("mine", "seat")
    wider = work | {"steps": [{"edits": [{"edit": "scale", "plane": 20, "factor": 1.5}]}]}
    assert workshop.result(wider).shape.volume > workshop.result(work).shape.volume
