"""A network's layers, for the report to list."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch

from spikemake.evaluation.layer_kinds import is_neuron
from spikemake.spikes.layer import unfused
from spikemake.training.predictor import Predictor


@torch.no_grad()
def trace_layers(model: Predictor, image: np.ndarray) -> list[dict[str, Any]]:
    """Each layer in the order that it runs, with the shape of its output for this image."""
    layers = []

    def record(name: str, module: torch.nn.Module, inputs: Any, output: Any) -> None:
        if isinstance(output, torch.Tensor):
            weights = sum(parameter.numel() for parameter in module.parameters())
            layers.append(
                {
                    "name": name,
                    "kind": type(module).__name__,
                    "parameters": weights,
                    "shape": list(output.shape),
                }
            )

    with unfused(), ExitStack() as hooks:
        inside_neurons: tuple[str, ...] = ()
        for name, module in model.network.named_modules():
            if is_neuron(module, model):
                inside_neurons += (f"{name}.",)
            elif list(module.children()) or name.startswith(inside_neurons):
                continue
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        model(next(model.passes(image)))
    return layers
