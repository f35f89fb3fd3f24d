"""The XML files inside a 3MF package: its models, and what print slicers note about them."""

import posixpath
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np

from loopdraw.errors import InputError, warn
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.scene_graph import Placed
from loopdraw.limits import MAX_MESH_BYTES

Fields = dict[str, str]

# Parts of the namespaces of the extensions that are understood, or that cannot change the shape.
_UNDERSTOOD = ("/core/", "/production/2015", "/material/", "/booleanoperations/", "/trianglesets/")
# Bambu Studio, OrcaSlicer and their relatives write the first; PrusaSlicer writes the second.
_SLICER_SETTINGS = ("metadata/model_settings.config", "metadata/slic3r_pe_model.config")
_SOLID, _NEGATIVE = ("normal_part", "ModelPart"), ("negative_part", "NegativeVolume")


@dataclass
class ModelObject:
    """An `<object>`: a mesh, or components, or a boolean `operation` on its components."""

    type: str = "model"
    points: "array[float]" = field(default_factory=lambda: array("d"))
    corners: "array[int]" = field(default_factory=lambda: array("q"))
    components: Placed = field(default_factory=list)
    operation: str | None = None


@dataclass
class SlicerPart:
    """A print slicer's role for a `component` of an object, or for a range of its `triangles`."""

    component: str | None
    triangles: slice | None
    role: str

    @property
    def is_solid(self) -> bool:
        return self.role in _SOLID

    @property
    def is_negative(self) -> bool:
        return self.role in _NEGATIVE


class Package:
    """A 3MF archive. Names of its files are in lower case, without a leading slash."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {_file_name(member.filename): member for member in archive.infolist()}

    def stream(
        self,
        name: str,
        start: Callable[[str, Fields], None],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Call `start` for each element of the XML file `name`, and `check` now and then."""
        if name not in self._members:
            raise InputError(f"is not a whole 3MF package: it lacks {name!r}")
        if self._members[name].file_size > MAX_MESH_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_MESH_BYTES:,} bytes")
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.StartDoctypeDeclHandler = _refuse_doctype
        try:
            with self._archive.open(self._members[name]) as file:
                while chunk := file.read(2**20):
                    parser.Parse(chunk)
                    check()
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(f"is not valid 3MF: the XML of {name} is damaged: {error}") from error

    def main_model(self) -> str:
        """The name of the model file that holds the build."""
        names = ["3d/3dmodel.model"]

        def start(tag: str, fields: Fields) -> None:
            if tag.endswith("Relationship") and fields.get("Type", "").endswith("/3dmodel"):
                names.append(_file_name(fields["Target"]))

        self.stream("_rels/.rels", start)
        return names[-1]

    def slicer_parts(self) -> dict[str, list[SlicerPart]]:
        """The parts of each object of the main model, by the object's id."""
        parts: dict[str, list[SlicerPart]] = defaultdict(list)
        current: list[SlicerPart] = []

        def start(tag: str, fields: Fields) -> None:
            nonlocal current
            if tag == "object":
                current = parts[fields["id"]] = []
            elif tag in ("part", "volume"):
                ranged = "firstid" in fields
                span = slice(int(fields["firstid"]), int(fields["lastid"]) + 1) if ranged else None
                current.append(SlicerPart(fields.get("id"), span, fields.get("subtype", _SOLID[0])))
            elif tag == "metadata" and current:
                key, value = fields.get("key"), fields.get("value", "")
                if key in ("volume_type", "part_type"):
                    current[-1].role = value
                elif (key, value) == ("modifier", "1") and current[-1].is_solid:
                    current[-1].role = "modifier_part"

        for name in _SLICER_SETTINGS:
            if name in self._members and not parts:
                self.stream(name, start)
        return parts


class ModelFile:
    """What one model file says, gathered as it streams past."""

    def __init__(self, package: Package, name: str) -> None:
        self.name, self.unit = name, "millimeter"
        self.objects: dict[str, ModelObject] = {}
        self.build: Placed = []
        self.unprintable: Placed = []
        self._object = ModelObject()
        package.stream(name, self._start, lambda: check_face_count(len(self._object.corners) // 3))

    def _start(self, tag: str, fields: Fields) -> None:
        current = self._object
        match tag.rpartition(":")[2]:
            case "triangle":
                current.corners.extend((int(fields["v1"]), int(fields["v2"]), int(fields["v3"])))
            case "vertex" if "z" in fields:  # those of the slice extension are flat
                current.points.extend((float(fields["x"]), float(fields["y"]), float(fields["z"])))
            case "object":
                self._object = self.objects[fields["id"]] = ModelObject(fields.get("type", "model"))
            case "component" | "boolean":
                current.components.append(self._reference(fields))
            case "booleanshape":
                current.operation = fields.get("operation", "union")
                current.components.append(self._reference(fields))
            case "item":
                off = fields.get("printable") in ("0", "false")
                (self.unprintable if off else self.build).append(self._reference(fields))
            case "model":
                self.unit = fields.get("unit", self.unit)
                _check_extensions(fields)
            case "beamlattice":
                warn("its beam lattice is left out")

    def _reference(self, fields: Fields) -> tuple[tuple[str, str], np.ndarray]:
        paths = [value for key, value in fields.items() if key.rpartition(":")[2] == "path"]
        matrix = np.eye(4)
        if numbers := fields.get("transform", "").split():
            matrix[:3] = np.array(numbers, dtype=np.float64).reshape(4, 3).T
        return (_file_name(paths[0]) if any(paths) else self.name, fields["objectid"]), matrix


def _check_extensions(fields: Fields) -> None:
    for prefix in fields.get("requiredextensions", "").split():
        namespace = fields.get(f"xmlns:{prefix}", prefix)
        if not any(word in namespace for word in _UNDERSTOOD):
            raise InputError(
                f"needs the 3MF extension {namespace[:100]}, which cannot be read; "
                "export it as a plain mesh"
            )


def _file_name(name: str) -> str:
    return posixpath.normpath("/" + unquote(name).replace("\\", "/")).lstrip("/").lower()


def _refuse_doctype(*_: object) -> None:
    raise InputError("has an XML document type declaration, which 3MF forbids")
