"""A ResNet encoder of count neurons, which can start from ImageNet weights, under a light spiking head."""

import torch
from torch import nn

from spikemake.models.resnet import Encoder
from spikemake.spikes.count import Layer, Readout, enlarge

SCENE = 15  # places of the deepest stage, of 32 px each, across which a class gathers evidence


def interpolate(logits: torch.Tensor, factor: int, size: torch.Size) -> torch.Tensor:
    logits = nn.functional.interpolate(logits.contiguous(), scale_factor=factor, mode="bilinear")
    return logits[..., : size[0], : size[1]]


class Context(nn.Module):
    """Logits straight from the deepest stage: what is at each place, plus what is in the scene around it.

    ImageNet's features name a class almost linearly, which a decoder would have to learn again from few masks.
    """

    def __init__(self, inputs: int, num_classes: int) -> None:
        super().__init__()
        self.readout = Readout(inputs, 2 * num_classes)
        nn.init.zeros_(self.readout.conv.weight)

    def forward(self, spikes: torch.Tensor) -> torch.Tensor:
        place, scene = self.readout(spikes).chunk(2, dim=1)
        return place + nn.functional.avg_pool2d(scene, SCENE, 1, SCENE // 2, count_include_pad=False)


class MaskHead(nn.Module):
    """The stages' spikes to logits [B, classes, H, W]."""

    def __init__(
        self, num_classes: int, stage_widths: list[int], width: int, steps: int | None, context: bool
    ) -> None:
        super().__init__()
        _, eighth, sixteenth, deepest = stage_widths
        self.reduce = Layer(deepest, 2 * width, 1, steps)
        self.up = nn.ModuleList(
            [Layer(2 * width + sixteenth, 2 * width, 3, steps), Layer(2 * width + eighth, width, 3, steps)]
        )
        self.readout = Readout(width, num_classes)
        self.context = Context(deepest, num_classes) if context else None

    def forward(self, stages: list[torch.Tensor], size: torch.Size) -> torch.Tensor:
        _, *skips, deepest = stages
        spikes = self.reduce(deepest)
        for layer, skip in zip(self.up, reversed(skips), strict=True):
            spikes = layer(torch.cat([enlarge(spikes, skip), skip], dim=1))
        logits = self.readout(spikes)
        if self.context:
            logits = logits + interpolate(self.context(deepest), 4, logits.shape[2:])
        return interpolate(logits, 8, size)


class LabelHead(nn.Module):
    """The last stage's spikes to logits [B, classes]."""

    def __init__(self, num_classes: int, inputs: int) -> None:
        super().__init__()
        self.readout = Readout(inputs, num_classes)

    def forward(self, stages: list[torch.Tensor], size: torch.Size) -> torch.Tensor:
        return self.readout(stages[-1]).mean((2, 3))


class SpikingResNet(nn.Module):
    """Images [B, 3, H, W] to logits. Without `T` it is its own ANN twin."""

    def __init__(
        self,
        num_classes: int,
        *,
        width: int,
        backbone: str,
        context: bool,
        T: int | None = None,
        task: str = "segmentation",
    ) -> None:
        super().__init__()
        self.encoder = Encoder(backbone, T)
        widths = self.encoder.widths
        self.head = (
            MaskHead(num_classes, widths, width, T, context)
            if task == "segmentation"
            else LabelHead(num_classes, widths[-1])
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(images), images.shape[2:])
