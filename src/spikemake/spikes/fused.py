"""Ordinary layers that run on the CPU kernels where they can, and as torch's own everywhere else."""

from typing import Any

import torch
from torch import nn

from spikemake.spikes.cpu.batch_norm import RELU, NormaliseAndClamp
from spikemake.spikes.cpu.convolution import Convolve, convolve
from spikemake.spikes.cpu.pointwise import Pointwise
from spikemake.spikes.layer import is_unfused


def may_fuse(tensor: torch.Tensor) -> bool:
    """Tracers and compilers cannot see into a kernel, so they get the plain path."""
    return (
        not (torch.compiler.is_compiling() or torch.jit.is_tracing() or is_unfused()) and tensor.numel() > 0
    )


def runs_on_cpu_kernels(tensor: torch.Tensor) -> bool:
    full_precision = tensor.dtype in (torch.float32, torch.float64) and not torch.is_autocast_enabled("cpu")
    return tensor.is_cpu and full_precision and may_fuse(tensor)


def scale_and_shift(norm: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """All that a batch norm does outside training."""
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale, norm.bias - scale * norm.running_mean


def _kernels_take(conv: nn.Conv2d, sources: tuple[torch.Tensor, ...]) -> bool:
    """Kernels check nothing, so torch gets, and explains, whatever does not fit."""
    first, weight = sources[0], conv.weight
    if not (runs_on_cpu_kernels(first) and weight.is_cpu):
        return False
    alike = all(
        s.ndim == 4 and s.dtype == weight.dtype and s[:, 0].shape == first[:, 0].shape for s in sources
    )
    return alike and sum(s.shape[1] for s in sources) == conv.in_channels


class Conv3x3(nn.Conv2d):
    """A 3x3 convolution that keeps the size. Several inputs stand for their concatenation."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=bias)
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, *sources: torch.Tensor) -> torch.Tensor:
        if _kernels_take(self, sources):
            return Convolve.apply(self.weight, self.bias, *sources)
        return super().forward(sources[0] if len(sources) == 1 else torch.cat(sources, dim=1))


class ConvNormReLU(nn.Module):
    def __init__(self, inputs: int, outputs: int, norm: str) -> None:
        super().__init__()
        self.conv = Conv3x3(inputs, outputs, bias=norm == "none")
        nn.init.kaiming_normal_(self.conv.weight, nonlinearity="relu")
        self.norm = {"batch": nn.BatchNorm2d, "none": nn.Identity}[norm](outputs)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, *sources: torch.Tensor) -> torch.Tensor:
        norm: Any = self.norm
        batch_norm = type(norm) is nn.BatchNorm2d
        if not (torch.is_grad_enabled() or norm.training) and _kernels_take(self.conv, sources):
            # In inference the convolution applies the norm as it goes.
            if batch_norm:
                scale, shift = scale_and_shift(norm)
                return convolve(sources, self.conv.weight, shift, scale.numpy(), 0.0)
            if type(norm) is nn.Identity:
                return convolve(sources, self.conv.weight, self.conv.bias, floor=0.0)
        features = self.conv(*sources)
        if batch_norm and runs_on_cpu_kernels(features):
            return NormaliseAndClamp.apply(features, norm.weight, norm.bias, norm, RELU)
        return self.relu(norm(features))


class Conv1x1(nn.Conv2d):
    """A classifier for each pixel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if _kernels_take(self, (features,)):
            return Pointwise.apply(features, self.weight, self.bias)
        return super().forward(features)
