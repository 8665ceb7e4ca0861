"""The spikes that one image sets off, for the report to draw."""

from contextlib import ExitStack

import numpy as np
import torch

from spikemake.evaluation.layer_kinds import is_neuron
from spikemake.spikes.encoders import Encoder
from spikemake.spikes.layer import unfused
from spikemake.spikes.rate import RateNeurons
from spikemake.training.predictor import Predictor

SPIKE_CHANNELS, SPIKE_SIDE = 4, 160
RASTER_NEURONS = 60


@torch.no_grad()
def first_layer_spikes(model: Predictor, image: np.ndarray) -> dict[str, np.ndarray]:
    """The spikes [T, channels, H, W] of the first layer's most varied channels, if it steps through time."""
    first = next((module for module in model.modules() if is_neuron(module, model)), None)
    if first is None or isinstance(first, Encoder):
        return {}
    top, left = (max(0, (side - SPIKE_SIDE) // 2) for side in image.shape[:2])
    patch = image[top : top + SPIKE_SIDE, left : left + SPIKE_SIDE]
    outputs = []
    with unfused(), first.register_forward_hook(lambda module, inputs, output: outputs.append(output)):
        model(next(model.passes(patch)))
    if not outputs or outputs[0].ndim != 5:
        return {}
    spikes = outputs[0][:, 0, :, : patch.shape[0], : patch.shape[1]]
    channels = spikes.mean(0).var((1, 2)).argsort(descending=True)[:SPIKE_CHANNELS]
    return {"spike_image": patch, "spikes": spikes[:, channels].cpu().numpy() > 0}


@torch.no_grad()
def spike_trains(model: Predictor, encoder: Encoder, image: np.ndarray) -> dict[str, np.ndarray]:
    """The input spikes [T, H, W, 3], and the currents and spikes [layers, T, neurons] of a few hidden neurons."""
    seen: dict[str, list[np.ndarray]] = {"hidden_currents": [], "hidden_spikes": []}

    def keep(name: str, signal: torch.Tensor) -> None:
        neurons = np.random.default_rng(0).integers(signal[0].numel(), size=RASTER_NEURONS)
        seen[name].append(signal.flatten(1)[:, neurons].cpu().numpy())

    with ExitStack() as hooks:
        for layer in model.modules():
            if isinstance(layer, RateNeurons):
                hooks.enter_context(
                    layer.register_forward_pre_hook(lambda _, x: keep("hidden_currents", x[0]))
                )
                hooks.enter_context(layer.register_forward_hook(lambda _, x, y: keep("hidden_spikes", y > 0)))
        pixels = next(model.passes(image))
        model(pixels)
    return {name: np.array(layers) for name, layers in seen.items()} | {
        "input_spikes": encoder(pixels)[:, 0].cpu().numpy() > 0
    }
