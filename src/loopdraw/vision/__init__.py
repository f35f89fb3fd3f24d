"""Single-view reconstruction: one picture to voxels, points, a mesh or loops."""
