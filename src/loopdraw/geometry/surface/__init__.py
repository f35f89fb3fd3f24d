"""Triangle meshes as plain arrays: checking, welding, sampling and voxelising."""
