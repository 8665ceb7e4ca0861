"""Count neurons: trained in one pass like an ANN, run as binary spikes over T steps.

A layer first sums all of its input into a potential u, then fires for T steps with reset by subtraction.
That emits clamp(floor(u + 1/2), 0, T) spikes, so training needs the count alone.
"""

import copy
from contextlib import nullcontext
from math import inf
from typing import Any

import torch
from torch import nn

from spikemake.spikes.cpu.batch_norm import LINEAR, NormaliseAndClamp
from spikemake.spikes.fused import Conv3x3, runs_on_cpu_kernels
from spikemake.spikes.layer import SpikingLayer, unfused


class _Count(torch.autograd.Function):
    """The spike count, with a straight-through gradient for 0 < u < T."""

    @staticmethod
    def forward(ctx: Any, potential: torch.Tensor, steps: int) -> torch.Tensor:
        ctx.save_for_backward(potential)
        ctx.steps = steps
        return (potential + 0.5).clamp_(0, steps).floor_()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return torch.ops.aten.hardtanh_backward(gradient, *ctx.saved_tensors, 0, ctx.steps), None


def normalise_and_count(
    current: torch.Tensor, norm: Any, steps: int | None, scale: float = 1
) -> torch.Tensor:
    """The spike counts for potentials of `scale * norm(current)` or, with no steps, their ReLU."""
    if norm.training and runs_on_cpu_kernels(current):
        limits = (0.0, float(steps or inf))
        return NormaliseAndClamp.apply(current, scale * norm.weight, scale * norm.bias, norm, limits)
    potential = norm(current) if scale == 1 else scale * norm(current)
    return potential.relu_() if steps is None else _Count.apply(potential, steps)


class CountNeurons(SpikingLayer):
    """Potentials [B, ...] to counts [B, ...] or, step by step, to spikes [T * B, ...]."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.stepwise = False

    def forward(self, potential: torch.Tensor) -> torch.Tensor:
        if self.stepwise:
            return self._fire(potential + 0.5)
        counts = _Count.apply(potential, self.steps)
        if self.training:
            self.record(counts, self.steps)
        return counts

    def _fire(self, potential: torch.Tensor) -> torch.Tensor:
        """Spikes come first and silence after, so max-pooling each step gives the largest count."""
        train = []
        for _ in range(self.steps):
            train.append((potential >= 1).to(potential.dtype))
            potential = potential - train[-1]
        return torch.cat(train)


def neurons(steps: int | None) -> nn.Module:
    """Count neurons or, with no steps, the ReLU of their ANN twin."""
    return nn.ReLU(inplace=True) if steps is None else CountNeurons(steps)


class Synapses(nn.Module):
    """A convolution that sums its input over all steps, and the batch norm that folds into it."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, analog: bool = False) -> None:
        super().__init__()
        self.conv: nn.Conv2d
        if (kernel, stride) == (3, 1):
            self.conv = Conv3x3(inputs, outputs, bias=False)
        else:
            self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)
        self.analog = analog  # the image arrives once, not as spikes
        self.steps = 1

    def forward(self, spikes: torch.Tensor) -> torch.Tensor:
        # Prediction takes torch's own convolution, so that it never waits for a kernel to compile.
        with nullcontext() if self.training else unfused():
            current = self.conv(spikes)
        if self.steps > 1:
            current = current.unflatten(0, (self.steps, -1)).sum(0)
        if self.norm.training and isinstance(self.norm, nn.BatchNorm2d) and runs_on_cpu_kernels(current):
            return NormaliseAndClamp.apply(current, self.norm.weight, self.norm.bias, self.norm, LINEAR)
        return self.norm(current)


class Readout(Synapses):
    """Output neurons, which only integrate: their potentials are the logits."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__(inputs, classes, 1)
        self.norm = nn.Identity()
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, spikes: torch.Tensor) -> torch.Tensor:
        return super().forward(spikes) + self.bias[:, None, None]


class Layer(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int, steps: int | None, **options: Any) -> None:
        super().__init__()
        self.synapses = Synapses(inputs, outputs, kernel, **options)
        self.neurons = neurons(steps)
        self.steps = steps

    def forward(self, spikes: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(spikes)
        counts = normalise_and_count(self.synapses.conv(spikes), self.synapses.norm, self.steps)
        if isinstance(self.neurons, CountNeurons):
            self.neurons.record(counts, self.neurons.steps)
        return counts


def enlarge(spikes: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Double the size by repeating neurons, which keeps spikes binary, and trim to the size of `like`."""
    return nn.functional.interpolate(spikes, scale_factor=2)[..., : like.shape[-2], : like.shape[-1]]


def step_by_step(model: nn.Module) -> nn.Module:
    """A copy of a count-neuron network in which every layer after the first receives only 0s and 1s."""
    model = copy.deepcopy(model).eval()
    layers = [module for module in model.modules() if isinstance(module, CountNeurons)]
    if not layers:
        raise ValueError(f"{type(model).__name__} has no count neurons, so it has no step-by-step mode.")
    for layer in layers:
        layer.stepwise = True
    for module in model.modules():
        if isinstance(module, Synapses) and not module.analog:
            module.steps = layers[0].steps
    return model
