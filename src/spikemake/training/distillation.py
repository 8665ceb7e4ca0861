"""Keeping a pretrained encoder close to the ReLU network that it came from.

A few hundred masks are too little to teach it again what coarse spike counts lose; the teacher's features are
a target for every neuron.
"""

from typing import Any

import torch
from torch import nn

from spikemake.training.penalty import Penalty

PLACES = (0, 2, 3)  # every axis but the channels'


class Distillation(Penalty):
    """The share of each stage's teacher features t that the student's s leave unexplained.

    That is |t - a s - b|^2 / |t|^2, with the best a and b for each channel, so its code is free to move.
    """

    def __init__(self, student: nn.Module, teacher: nn.Module) -> None:
        super().__init__([student])
        self.teacher = teacher.train().requires_grad_(False)  # the same features, on the faster kernels

    def see(self, layer: Any, inputs: Any, output: list[torch.Tensor]) -> None:
        for own, taught in zip(output, self.teacher(*inputs), strict=True):
            own, taught = own.float(), taught.float()
            with torch.no_grad():
                centred = own - own.mean(PLACES, keepdim=True)
                scale = (centred * taught).sum(PLACES, True) / (centred.square().sum(PLACES, True) + 1)
                target = taught - (taught - scale * own).mean(PLACES, keepdim=True)
            self.terms.append(nn.functional.mse_loss(scale * own, target) / taught.square().mean())
