"""Rate-coded layers: trained on spike counts in one pass, and run step by step, all layers at once.

A neuron whose mean input is u fires about T u / θ times in T steps, and training uses that count. Unlike a count
neuron it does not wait for its input, so the two agree only as T grows.
"""

import torch
from torch import nn

from spikemake.spikes.binomial import Gate
from spikemake.spikes.count import normalise_and_count
from spikemake.spikes.fused import scale_and_shift
from spikemake.spikes.layer import SpikingLayer


class RateNeurons(SpikingLayer):
    """Currents [T, ...] become spikes, in place, by Eq. 4 of the leaf paper, read as reset by subtraction:

    U[t] = U[t-1] + x[t] - θ s[t-1]      s[t] = 1 if U[t] > θ else 0

    U starts at θ / 2, which rounds a count to the nearest and not down.
    """

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold

    def forward(self, currents: torch.Tensor) -> torch.Tensor:
        potential = torch.full_like(currents[0], self.threshold / 2)
        spikes = currents.detach()
        for step in spikes:
            potential += step
            potential.sub_(torch.gt(potential, self.threshold, out=step), alpha=self.threshold)
        return spikes


def pool_counts(counts: torch.Tensor) -> torch.Tensor:
    return nn.functional.max_pool2d(counts, 2)


def pool_spikes(spikes: torch.Tensor) -> torch.Tensor:
    """Max-pool [T, B, H, W, C] by passing each spike that raises a window's highest count so far.

    Passing every spike would add the four rates, and not take their largest.
    """
    counts = torch.zeros_like(spikes[0])
    top, bottom = counts[:, :-1:2], counts[:, 1::2]
    rows = torch.zeros_like(top)
    left, right = rows[:, :, :-1:2], rows[:, :, 1::2]
    highest = spikes.new_zeros(len(spikes) + 1, *left.shape)
    for fired, so_far in zip(spikes, highest[1:], strict=True):
        counts += fired
        torch.maximum(top, bottom, out=rows)
        torch.maximum(left, right, out=so_far)
    return highest.diff(dim=0)


def at_each_step(conv: nn.Module, spikes: torch.Tensor) -> torch.Tensor:
    """Convolve [T, B, H, W, C]."""
    sums = conv(spikes.flatten(0, 1).permute(0, 3, 1, 2))
    return sums.permute(0, 2, 3, 1).unflatten(0, spikes.shape[:2]).contiguous()


def settled(signal: torch.Tensor) -> torch.Tensor:
    """The second half of the steps of [T, ...], since deep in a network rates take time to settle."""
    return signal[len(signal) // 2 :]


class RateLayer(nn.Module):
    """Counts [B, C, H, W] to counts in training, and otherwise spikes [T, B, H, W, C] to spikes."""

    def __init__(self, conv: nn.Conv2d, pool: bool, steps: int, threshold: float, gate: float) -> None:
        super().__init__()
        self.conv, self.pool, self.steps = conv, pool, steps
        self.norm = nn.BatchNorm2d(conv.out_channels)
        self.neurons = RateNeurons(threshold)
        self.gate = Gate(steps, gate)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return self._count(signal) if self.training else self._step(signal)

    def _count(self, counts: torch.Tensor) -> torch.Tensor:
        counts = normalise_and_count(
            self.conv(counts), self.norm, self.steps, self.steps / self.neurons.threshold
        )
        self.neurons.record(counts, self.steps)
        return self.gate(pool_counts(counts) if self.pool else counts)

    def _step(self, spikes: torch.Tensor) -> torch.Tensor:
        sums = at_each_step(self.conv, spikes)
        scale, shift = scale_and_shift(self.norm)
        # The norm was fitted to whole counts, so a step's input stands for T of its like.
        spikes = self.neurons(sums.mul_(self.steps * scale).add_(shift))
        return pool_spikes(spikes) if self.pool else spikes
