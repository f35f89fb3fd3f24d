"""Only until tests/vision/test_studio_photos.py imports `ModelRegistry`."""

from loopdraw.studio.models import ModelRegistry

Shelf = ModelRegistry
