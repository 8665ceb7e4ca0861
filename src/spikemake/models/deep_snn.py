"""The leaf paper's DeepSNN (Gul et al., CMC 84(2):3811, 2025), and its ANN twin.

Five convolutional layers, each with fewer neurons than the last, then dropout and a read-out that only integrates.
"""

import torch
from torch import nn

from spikemake.spikes.count import Readout, normalise_and_count
from spikemake.spikes.encoders import BernoulliEncoder, ThresholdEncoder
from spikemake.spikes.fused import Conv3x3
from spikemake.spikes.rate import RateLayer, at_each_step, pool_counts, settled


def convolutions(width: int) -> list[tuple[nn.Conv2d, bool]]:
    """Each with whether a max-pool follows."""
    return [
        (nn.Conv2d(3, width, 4, stride=2, padding=1, bias=False), True),
        (Conv3x3(width, 2 * width, bias=False), True),
        (Conv3x3(2 * width, 4 * width, bias=False), True),
        (Conv3x3(4 * width, 6 * width, bias=False), False),
        (nn.Conv2d(6 * width, 4 * width, 1, bias=False), False),
    ]


class DeepSNN(nn.Module):
    """Images [B, 3, H, W] in [-1, 1] to logits [B, classes]. Out of training it always runs step by step."""

    def __init__(
        self,
        num_classes: int,
        *,
        width: int,
        T: int,
        encoder: str,
        gain: float,
        spread: float,
        threshold: float,
        gate: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.input = BernoulliEncoder(T, gain) if encoder == "bernoulli" else ThresholdEncoder(T, spread)
        self.layers = nn.Sequential(*(RateLayer(*layer, T, threshold, gate) for layer in convolutions(width)))
        self.dropout = nn.Dropout(dropout)
        self.head = Readout(4 * width, num_classes)
        self.threshold, self.steps = threshold, T

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if self.training:
            counts = self.layers(self.input(images))
            return self.head(self.dropout(counts * (self.threshold / self.steps))).mean((2, 3))
        # One image's steps fit a CPU's cache, and a batch's do not.
        return torch.cat([self._step(part) for part in (images.split(1) if images.is_cpu else [images])])

    def _step(self, images: torch.Tensor) -> torch.Tensor:
        currents = at_each_step(self.head.conv, self.layers(self.input(images)))
        return self.threshold * settled(currents).mean((0, 2, 3)) + self.head.bias


class _ReLULayer(nn.Module):
    def __init__(self, conv: nn.Conv2d, pool: bool) -> None:
        super().__init__()
        self.conv, self.pool = conv, pool
        self.norm = nn.BatchNorm2d(conv.out_channels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = normalise_and_count(self.conv(features), self.norm, None)
        return pool_counts(features) if self.pool else features


class DeepANN(nn.Module):
    """The same layers with ReLU, on the image itself."""

    def __init__(self, num_classes: int, *, width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_ReLULayer(*layer) for layer in convolutions(width)))
        self.dropout = nn.Dropout(dropout)
        self.head = Readout(4 * width, num_classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.dropout(self.layers(images))).mean((2, 3))
