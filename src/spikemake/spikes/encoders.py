"""Images in [-1, 1] to spikes, by the two encoders of the leaf paper (Gul et al., CMC 84(2):3811, 2025)."""

from abc import ABC, abstractmethod

import torch

from spikemake.draws import SIDE, WHITE, table_shape
from spikemake.spikes.binomial import Binomial
from spikemake.spikes.layer import SpikingLayer


class Encoder(SpikingLayer, ABC):
    """Images [B, 3, H, W] to spikes [T, B, H, W, 3] or, in training, to their counts [B, 3, H, W].

    Training makes fresh random draws. Otherwise every image meets the stored `draws`, which are uniform below
    `WHITE`, so its spikes do not depend on its batch, its order or the day.
    """

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.draws: torch.Tensor
        self.register_buffer("draws", torch.randint(WHITE, table_shape(steps), dtype=torch.uint8))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels = ((images + 1) * (WHITE / 2)).round().clamp_(0, WHITE)
        if not self.training:
            return self.spikes(levels.permute(0, 2, 3, 1).contiguous()).to(images.dtype)
        counts = self.counts(levels).to(images.dtype)
        self.record(counts, self.steps)
        return counts

    @abstractmethod
    def spikes(self, levels: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def counts(self, levels: torch.Tensor) -> torch.Tensor: ...


def encoder_of(model: torch.nn.Module) -> Encoder | None:
    return next((module for module in model.modules() if isinstance(module, Encoder)), None)


class BernoulliEncoder(Encoder):
    """Eq. 7: at each step a pixel fires with probability `gain` times its intensity in [0, 1]."""

    def __init__(self, steps: int, gain: float) -> None:
        super().__init__(steps)
        self.gain = gain
        chances = self._scaled(torch.arange(WHITE + 1.0)) / WHITE
        self.successes = Binomial(torch.tensor(steps), chances)

    def _scaled(self, levels: torch.Tensor) -> torch.Tensor:
        return (self.gain * levels).round().clamp_(max=WHITE)

    def spikes(self, levels: torch.Tensor) -> torch.Tensor:
        height, width = levels.shape[1:3]
        draws = self.draws[: self.steps].tile(-(-height // SIDE), -(-width // SIDE), 1)
        return self._scaled(levels).byte() > draws[:, None, :height, :width]

    def counts(self, levels: torch.Tensor) -> torch.Tensor:
        return self.successes(levels)


class ThresholdEncoder(Encoder):
    """Eq. 1, the paper's vanilla encoder: a pixel fires if it exceeds μ + α σ of its image.

    α is drawn anew at each step, uniformly from ±`spread`.
    """

    def __init__(self, steps: int, spread: float) -> None:
        super().__init__(steps)
        self.spread = spread

    def _thresholds(self, levels: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        """[B, T], for draws [B, T] or [T]."""
        deviation, mean = torch.std_mean(levels.flatten(1), 1, keepdim=True)
        return mean + self.spread * ((2 * draws.float() + 1) / WHITE - 1) * deviation

    def spikes(self, levels: torch.Tensor) -> torch.Tensor:
        return levels > self._thresholds(levels, self.draws[: self.steps, 0, 0, 0]).T[..., None, None, None]

    def counts(self, levels: torch.Tensor) -> torch.Tensor:
        draws = torch.randint(WHITE, (len(levels), self.steps), device=levels.device)
        possible = torch.arange(WHITE + 1, device=levels.device)
        by_level = (possible > self._thresholds(levels, draws)[..., None]).sum(1)
        return by_level.gather(1, levels.flatten(1).long()).view(levels.shape)
