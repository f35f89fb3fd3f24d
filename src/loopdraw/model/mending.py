"""The old name of `loose_parts`, until `vision` imports the new one."""

from loopdraw.model.loose_parts import is_closed
from loopdraw.model.loose_parts import join_loose_parts as mended

__all__ = ["is_closed", "mended"]
