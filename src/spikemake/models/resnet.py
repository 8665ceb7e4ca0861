"""ResNet-18 and ResNet-50 without their classifier, of count neurons or ReLUs."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import torch
from torch import nn

from spikemake.spikes.calibration import Population
from spikemake.spikes.count import Layer, Synapses, neurons

BLOCKS_PER_STAGE = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}


class Block(nn.Module):
    def __init__(self, inputs: int, middle: int, stride: int, bottleneck: bool, steps: int | None) -> None:
        super().__init__()
        self.outputs = 4 * middle if bottleneck else middle
        if bottleneck:
            self.branch = nn.Sequential(
                Layer(inputs, middle, 1, steps), Layer(middle, middle, 3, steps, stride=stride)
            )
        else:
            self.branch = nn.Sequential(Layer(inputs, middle, 3, steps, stride=stride))
        self.last = Synapses(middle, self.outputs, 1 if bottleneck else 3)
        projects = stride > 1 or inputs != self.outputs
        self.shortcut = Synapses(inputs, self.outputs, 1, stride) if projects else OneToOne(inputs)
        self.neurons = neurons(steps)

    def forward(self, spikes: torch.Tensor) -> torch.Tensor:
        return self.neurons(self.last(self.branch(spikes)) + self.shortcut(spikes))


class OneToOne(Synapses):
    """The identity shortcut as one synapse a neuron, since its two ends have different thresholds."""

    def __init__(self, channels: int) -> None:
        super().__init__(1, 1, 1)
        # Dilation does nothing to one weight, but without it torch on one core convolves channel by channel.
        self.conv = nn.Conv2d(channels, channels, 1, dilation=2, groups=channels, bias=False)
        nn.init.ones_(self.conv.weight)
        self.norm = nn.Identity()


class Encoder(nn.Module):
    """Images to the spikes of each of the four stages."""

    def __init__(self, backbone: str, steps: int | None) -> None:
        super().__init__()
        self.backbone, self.steps = backbone, steps
        self.is_pretrained = False
        self.stem = Layer(3, 64, 7, steps, stride=2, analog=True)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.stages = nn.ModuleList()
        self.widths = []
        inputs = 64
        for stage, depth in enumerate(BLOCKS_PER_STAGE[backbone]):
            blocks = []
            for position in range(depth):
                stride = 2 if stage > 0 and position == 0 else 1
                blocks.append(Block(inputs, 64 * 2**stage, stride, backbone == "resnet50", steps))
                inputs = blocks[-1].outputs
            self.stages.append(nn.Sequential(*blocks))
            self.widths.append(inputs)

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        spikes = self.pool(self.stem(images))
        return [spikes := stage(spikes) for stage in self.stages]

    def as_ann(self) -> "Encoder":
        """An untrained ReLU encoder of the same shape."""
        return Encoder(self.backbone, None)

    def train(self, mode: bool = True) -> Self:
        """Pretrained batch norms keep their statistics. A small batch's own would erase what its images share."""
        super().train(mode)
        for module in self.modules():
            if self.is_pretrained and isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    @torch.no_grad()
    def load_pretrained(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Take a ReLU ResNet's weights, in torchvision's naming."""

        def load(synapses: Synapses, conv: str, norm: str) -> None:
            if weights[f"{conv}.weight"].shape != synapses.conv.weight.shape:
                raise KeyError(f"{conv}.weight has another shape")
            synapses.conv.weight.copy_(weights[f"{conv}.weight"])
            synapses.norm.load_state_dict(
                {key: weights[f"{norm}.{key}"] for key in synapses.norm.state_dict()}
            )

        load(self.stem.synapses, "conv1", "bn1")
        for name, block in self._blocks():
            for number, synapses in enumerate([*(layer.synapses for layer in block.branch), block.last], 1):
                load(synapses, f"{name}.conv{number}", f"{name}.bn{number}")
            if not isinstance(block.shortcut, OneToOne):
                load(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1")
        self.is_pretrained = True

    def populations(self) -> list[Population]:
        found = [Population([self.stem.synapses], self.pool, [])]
        for _, block in self._blocks():
            found[-1].targets.append(block.shortcut)
            for layer in block.branch:
                found[-1].targets.append(layer.synapses)
                found.append(Population([layer.synapses], layer.neurons, []))
            found[-1].targets.append(block.last)
            found.append(Population([block.last, block.shortcut], block.neurons, []))
        return found

    def _blocks(self) -> Iterator[tuple[str, Any]]:
        """Each with its name in torchvision."""
        for stage, blocks in enumerate(self.stages, 1):
            for position, block in enumerate(blocks.children()):
                yield f"layer{stage}.{position}", block
