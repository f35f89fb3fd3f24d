"""A whole body from a few drawn sections.

`planes` finds the planes of curves in space. `parallel` fills in those between the planes of a
stack, gap by gap (`gaps`), and `oblique` meshes sections that lie in any direction. Both fit the
function of `radial` to the contours. `curves` and `freeform` choose between them, and `masks`
does the same for voxels.
"""
