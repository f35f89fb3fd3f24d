"""The other files from which a shape's file takes its geometry."""

import re
from pathlib import Path

from loopdraw.io.meshes.contents import file_beside
from loopdraw.io.meshes.gltf_data import GltfData, reading_gltf

_NRRD_DATA_FILE = re.compile(r"data ?file: *(.*\S)", re.IGNORECASE)


def referenced_files(path: Path) -> list[Path]:
    """The buffers of a glTF file or the data file of an NRRD header; none for other formats."""
    if path.suffix.lower() in (".gltf", ".glb"):
        with reading_gltf():
            return GltfData(path).buffer_files()
    if path.suffix.lower() in (".nhdr", ".nrrd"):
        with path.open(encoding="utf-8", errors="surrogateescape") as file:
            while (line := file.readline(2**20)).strip():  # an empty line ends the header
                if found := _NRRD_DATA_FILE.match(line):
                    return [_data_file(path.parent, found[1])]
    return []


def _data_file(folder: Path, name: str) -> Path:
    """A header may also name its data by a full path, if that leads into its own folder."""
    if Path(name).is_absolute() and Path(name).resolve().is_relative_to(folder.resolve()):
        return Path(name)
    return file_beside(folder, name)
