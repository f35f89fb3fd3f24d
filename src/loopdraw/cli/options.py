"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Output = Annotated[Path, Parameter(name=["--out", "-o"], help="Where to write.")]
Force = Annotated[bool, Parameter(negative="", help="Replace outputs that exist.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
Count = Annotated[int, Parameter(name=["--count", "-n"], help="How many to make.")]
Model = Annotated[str, Parameter(help="A model folder, or a bundled name such as vases.")]
Flag = Annotated[bool, Parameter(negative="")]
Axis = Literal["x", "y", "z"]
Up = Annotated[Axis | None, Parameter(help="The up axis of the mesh files.")]
MeshFormat = Annotated[
    Literal["obj", "stl", "ply", "glb", "3mf"], Parameter(help="The format of the meshes.")
]
Method = Literal["loft", "ruled", "smooth", "radial", "poisson"]
PriorName = Literal["fitted", "normal"]
HeadName = Literal["voxels", "points", "mesh", "loops"]
