"""What every head offers."""

from abc import ABC, abstractmethod
from itertools import pairwise

from torch import Tensor, nn

from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import Target
from loopdraw.vision.networks.necks import small_init
from loopdraw.vision.shapes import Prediction
from loopdraw.vision.training.objective import shape_loss

MLP_WIDTH = 1_024


class ShapeHead(nn.Module, ABC):
    """Decodes a neck's latent into one kind of shape, and gives its training losses."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Named terms to be summed, each weighted already."""

    @abstractmethod
    def shape(self, latent: Tensor) -> Prediction:
        """The shape of a batch of one latent."""

    def target(self) -> Target | None:
        """What `losses` needs as `batch["target"]`, if the shape's points are not enough."""
        return None

    def distance(self, points: Tensor, batch: Batch) -> Tensor:
        """The configured loss between (B, N, 3) `points` and those of the batch."""
        return shape_loss(points, batch["points"], self.config.loss, self.config.mirror)


def mlp(config: ImageConfig, outputs: int) -> nn.Sequential:
    """The report's decoder: `config.depth` fully connected layers."""
    widths = [config.channels, *[MLP_WIDTH] * (config.depth - 1)]
    layers = nn.Sequential()
    for inputs, hidden in pairwise(widths):
        layer = nn.Linear(inputs, hidden)
        nn.init.kaiming_normal_(layer.weight)  # or seven layers would pass on almost nothing
        layers.extend([layer, nn.ReLU()])
    return layers.append(small_init(nn.Linear(widths[-1], outputs)))
