"""The distribution of a family's latents, as a flow from Gaussian noise."""

from loopdraw.model.prior.flow import Prior

__all__ = ["Prior"]
