"""Find the folder that a model's name stands for."""

import re
from pathlib import Path

from loopdraw.errors import InputError
from loopdraw.files import PathLike, read_json

BUNDLED = Path(__file__).parent / "bundled"
BUNDLED_NAMES = ("vases", "sofas", "chairs", "general", "chair-photo", "vase-photo")
HUB_SCHEME = "hf://"
_HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
# All that a model can need. Nothing that could be run is fetched.
_HUB_FILES = [
    f"{folder}{name}"
    for folder in ("", "loop-model/")
    for name in ("config.json", "model.safetensors", "prior.safetensors")
]


def find_model(model: PathLike) -> Path:
    """The folder of a bundled name, of a path, or of a model on the Hugging Face Hub.

    OWNER/NAME or OWNER/NAME@REVISION is looked for on the Hub only if there is no folder OWNER
    here; with hf:// before it, always. A `Path` is always a folder.
    """
    folder = Path(model)
    if isinstance(model, str) and model in BUNDLED_NAMES:
        if (folder / "config.json").is_file():
            raise InputError(
                f"{model} names both a bundled model and a model folder here: say ./{model} for "
                "the folder, or work from another directory for the bundled model"
            )
        return BUNDLED / model
    name = _HUB_NAME.fullmatch(model.removeprefix(HUB_SCHEME)) if isinstance(model, str) else None
    if name and (name[0] != model or not Path(name["owner"]).exists()):
        return _downloaded(name["repository"], name["revision"])
    if not folder.is_dir():
        names = ", ".join(BUNDLED_NAMES)
        raise InputError(f"{folder}: is neither a model folder nor a bundled model ({names})")
    return folder


def _downloaded(repository: str, revision: str | None) -> Path:
    """The model's folder in the Hub's own cache, which also serves it offline."""
    from huggingface_hub import snapshot_download

    def fetch(files: list[str]) -> Path:
        try:
            return Path(snapshot_download(repository, revision=revision, allow_patterns=files))
        except Exception as error:  # its errors, and those of its HTTP library, share no base
            raise InputError(
                f"{repository}: is no folder here, and could not be fetched from the Hugging Face "
                f"Hub ({type(error).__name__})"
            ) from error

    config = fetch(["config.json"]) / "config.json"  # first, as other models can be huge
    settings = read_json(config) if config.is_file() else None
    if not isinstance(settings, dict) or settings.get("format") != "loopdraw-model":
        raise InputError(f"{repository}: is on the Hugging Face Hub, but is not a LoopDraw model")
    return fetch(_HUB_FILES)
