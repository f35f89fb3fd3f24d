"""Files in and out: meshes, contours, photos, rendered pictures and datasets. No torch."""
