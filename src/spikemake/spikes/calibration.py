"""Turning a trained ReLU network into count neurons.

A fine code is exact but fires often. So each channel takes the one that costs least in all: the error that it
leaves in the network's features, plus a price on the synaptic operations that it sets off.
"""

from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import nn

from spikemake.spikes.count import CountNeurons, Synapses
from spikemake.spikes.fused import scale_and_shift

THRESHOLDS = 14
OFFSETS = (0, 0.25, 0.5, 1, 2, 3)  # in thresholds
MOST_VALUES_A_CHANNEL = 1024
# A channel that is quiet, or of no consequence, on a few images may not be on others.
LEAST_PEAK, LEAST_SENSITIVITY = 0.25, 0.05  # as shares of its layer's mean


class Code(NamedTuple):
    """For each channel, relu(u) is about baseline + threshold * count((u - offset) / threshold).

    Many channels are seldom near 0. With an offset they spend no spikes on the level that they always have.
    """

    threshold: torch.Tensor
    offset: torch.Tensor
    baseline: torch.Tensor


class Population(NamedTuple):
    """A layer of neurons, and its place in a network."""

    sources: list[Synapses]
    outlet: nn.Module  # whose output its targets receive
    targets: list[Synapses]

    def fan_out(self) -> float:
        """The synapses that one neuron reaches."""
        convolutions = [synapses.conv for synapses in self.targets]
        return sum(conv.weight.numel() / conv.in_channels / conv.stride[0] ** 2 for conv in convolutions)


def calibrate(spiking: Any, original: Any, images: torch.Tensor, price: float) -> None:
    """Fit the codes of `spiking`, which has the weights of `original`, its ReLU twin.

    `price` is what the dense network's operations cost, in shares of the features' variance. Codes are folded
    into the weights and biases on both sides, so the neurons themselves keep a threshold of 1.
    """
    populations = spiking.populations()
    activations, gradients = _probe(original, images)
    dense = sum(p.fan_out() * values.numel() for p, values in zip(populations, activations, strict=True))
    owed: dict[Synapses, torch.Tensor] = {}
    with torch.no_grad():
        for population, values, gradient in zip(populations, activations, gradients, strict=True):
            spike_prices = price * population.fan_out() / dense / _sensitivities(values, gradient)
            _fold(population, cheapest_code(values, spiking.steps, spike_prices), owed)


def _probe(network: Any, images: torch.Tensor) -> tuple[list[torch.Tensor], tuple[torch.Tensor, ...]]:
    """Each population's activations, and the gradient by them of a random projection of the features.

    Its square estimates how much of the features' variance a unit of squared error there disturbs.
    """
    activations: list[torch.Tensor] = []
    with ExitStack() as hooks:
        for population in network.populations():
            hooks.enter_context(
                population.outlet.register_forward_hook(lambda *call: activations.append(call[2]))
            )
        stages = network(images.clone().requires_grad_())
    projection = torch.stack([(s * torch.randn_like(s)).sum() / s.detach().norm() for s in stages]).sum()
    return activations, torch.autograd.grad(projection / len(stages) ** 0.5, activations)


def _sensitivities(values: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    active = values > 0
    by_channel = (gradient.square() * active).sum((0, 2, 3)) / (active.sum((0, 2, 3)) + 1)
    return by_channel.clamp_min(LEAST_SENSITIVITY * by_channel.mean() + 1e-20)


def cheapest_code(values: torch.Tensor, steps: int, spike_prices: torch.Tensor) -> Code:
    """For each channel of `values` [B, C, H, W], the code with the least squared error plus price of spikes."""
    values = values.transpose(0, 1).flatten(1)
    values = values[:, :: values.shape[1] // MOST_VALUES_A_CHANNEL + 1].contiguous()
    peak = values.amax(1)
    peak = peak.clamp_min(LEAST_PEAK * peak.mean() + 1e-6)
    neurons = CountNeurons(steps).eval()
    codes, costs = [], []
    for threshold in torch.logspace(0, 1, THRESHOLDS, base=0.25 / steps).to(peak)[:, None] * peak:
        potential = values / threshold[:, None]
        for offset in OFFSETS:
            counts = neurons(potential - offset)
            variance, mean = torch.var_mean(potential - counts, 1)
            codes.append(
                threshold * torch.stack([torch.ones_like(mean), torch.full_like(mean, offset), mean])
            )
            costs.append(threshold**2 * variance + spike_prices * counts.mean(1))
    cheapest = torch.stack(costs).argmin(0)
    return Code(*torch.stack(codes).take_along_dim(cheapest[None, None], 0)[0])


def _fold(population: Population, code: Code, owed: dict[Synapses, torch.Tensor]) -> None:
    """`owed` holds the steady current that synapses lost when their input's baseline was taken away."""
    first: Any = population.sources[0].norm
    first.bias += sum(owed.pop(synapses, 0) for synapses in population.sources) - code.offset
    for synapses in population.sources:
        if isinstance(synapses.norm, nn.BatchNorm2d):
            synapses.norm.weight.div_(code.threshold)
            synapses.norm.bias.div_(code.threshold)
        else:
            synapses.conv.weight.div_(code.threshold[:, None, None, None])
    for synapses in population.targets:
        conv, norm = synapses.conv, synapses.norm
        by_input = (-1, 1, 1, 1) if conv.groups > 1 else (-1, 1, 1)
        gain = scale_and_shift(norm)[0] if isinstance(norm, nn.BatchNorm2d) else 1
        owed[synapses] = gain * (conv.weight * code.baseline.view(by_input)).sum((1, 2, 3))
        conv.weight.mul_(code.threshold.view(by_input))
