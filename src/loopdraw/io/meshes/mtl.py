"""The material libraries of OBJ files, read and written."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.visual.material import PBRMaterial, SimpleMaterial

from loopdraw.errors import InputError
from loopdraw.geometry.surface.appearance import colour_bytes
from loopdraw.geometry.surface.materials import base_colour, base_texture
from loopdraw.io.meshes.text import open_text
from loopdraw.io.meshes.textures import TextureFiles, find_beside, open_texture

_MAP = re.compile(r"map_\w+|bump|disp|decal|refl|norm", re.IGNORECASE)
# A map's options, such as "-s 2 2 -clamp on", come before its file's name, which may have spaces.
_MAP_OPTIONS = re.compile(r"(?:-(?:imfchan|type)\s+\w+\s+|-\w+\s+(?:(?:[-+.\de]+|on|off)\s+)+)*")
_OPTIONS = "loopdraw mtl options"  # a key of `Image.info`
_HELD_BY_TRIMESH = ("kd", "ka", "ks", "ns", "d", "tr", "map_kd")


def read_materials(folder: Path, libraries: list[str], unread: list[str]) -> dict[str, Any]:
    """The materials of the `mtllib` statements, by name. Faults are added to `unread`."""
    materials = {}
    for library in dict.fromkeys(libraries):
        several = library.lower().count(".mtl") > 1
        for name in re.split(r"(?i)(?<=\.mtl)\s+", library) if several else [library]:
            try:
                path = find_beside(folder, name.strip('"'))
            except InputError as error:
                unread.append(str(error))
                continue
            for title, statements in _definitions(path).items():
                materials[title] = _material(title, statements, path.parent, unread)
    return materials


def _definitions(path: Path) -> dict[str, dict[str, str]]:
    definitions: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    with open_text(path) as file:
        for line in file:
            key, value = [*line.split(None, 1), "", ""][:2]
            if key.lower() == "newmtl":
                current = definitions[value.partition("#")[0].strip()] = {}
            elif key.isidentifier():
                current[key] = value.partition(" #")[0].strip()
    return definitions


def _material(name: str, statements: dict[str, str], folder: Path, unread: list[str]) -> Any:
    lower = {key.lower(): value for key, value in statements.items()}

    def numbers(key: str, default: float, count: int) -> np.ndarray:
        try:
            given = np.array(lower.get(key, "").split()[:count], float)
        except ValueError:  # a spectral curve
            given = np.empty(0)
        return np.resize(given if len(given) else default, count)

    maps = {}
    for key in filter(_MAP.fullmatch, statements):
        options = _MAP_OPTIONS.match(statements[key])[0]  # type: ignore[index]
        try:
            path = find_beside(folder, statements[key].removeprefix(options).strip('"'))
            maps[key] = open_texture(path.read_bytes(), path.name)
            maps[key].info[_OPTIONS] = options
        except InputError as error:
            unread.append(str(error))
    opacity = numbers("d", 1 - numbers("tr", 0, 1)[0], 1)
    colours = [
        [*numbers("kd", 1, 3), *opacity],
        [*numbers("ka", 0, 3), 1],
        [*numbers("ks", 0, 3), 1],
    ]
    diffuse, ambient, specular = colour_bytes(np.array(colours), 1)
    others = {
        key: maps.get(key, value)
        for key, value in statements.items()
        if key.lower() not in _HELD_BY_TRIMESH and (key in maps or not _MAP.fullmatch(key))
    }
    image = next((image for key, image in maps.items() if key.lower() == "map_kd"), None)
    glossiness = float(np.nan_to_num(numbers("ns", 1, 1)[0]).clip(0, 1e6))
    material = SimpleMaterial(image, diffuse, ambient, specular, glossiness, others=others)
    material.name = name
    return material


def library_files(materials: list[Any], stem: str) -> tuple[list[str], dict[str, bytes]]:
    """Distinct names for `materials`, and the files `stem`.mtl and its textures."""
    names: dict[str, None] = {}
    lines, textures = [], TextureFiles(stem)
    for material in materials:
        name = re.sub(r"[\s#]+", "_", str(material.name or "material"))
        while name in names:
            name += f"_{len(names)}"
        names[name] = None
        lines += ["", f"newmtl {name}"]
        for key, value in _statements(material).items():
            if hasattr(value, "info"):
                lines.append(f"{key} {value.info.get(_OPTIONS, '')}{textures.add(value)}")
            elif isinstance(value, str):
                lines.append(f"{key} {value}")
            elif value is not None:
                lines.append(" ".join([key, *(f"{number:.6g}" for number in np.ravel(value))]))
    return list(names), {f"{stem}.mtl": "\n".join([*lines[1:], ""]).encode(), **textures.files}


def _statements(material: Any) -> dict[str, Any]:
    colour = base_colour(material) / 255
    shared = {"Kd": colour[:3], "d": colour[3], "map_Kd": base_texture(material)}
    if isinstance(material, PBRMaterial):
        return shared | {
            "Pr": material.roughnessFactor,
            "Pm": material.metallicFactor,
            "Ke": material.emissiveFactor,
            "map_Ke": material.emissiveTexture,
            "norm": material.normalTexture,
        }
    lighting = {"Ka": material.ambient[:3] / 255, "Ks": material.specular[:3] / 255}
    return shared | lighting | {"Ns": material.glossiness} | material.kwargs.get("others", {})
