"""The studio: a local page for sculpting by dragging loops.

The page holds the work and the server only caches it, so tabs cannot disturb each other.
"""

from loopdraw.studio.server import StudioServer

__all__ = ["StudioServer"]
