"""The proof that a network of count neurons spikes."""

import copy
from typing import Any

import numpy as np

from spikemake.data.prepared import Prepared
from spikemake.evaluation.operations import count_operations
from spikemake.spikes.count import CountNeurons, step_by_step
from spikemake.training.predictor import Predictor, most_likely

STEPWISE_PIXELS = 200_000


def compare_stepwise(model: Predictor, data: Prepared, test: list[int]) -> dict[str, Any] | None:
    """Run a count-neuron network on binary spikes, and see how far it agrees with its counts."""
    if not any(isinstance(module, CountNeurons) for module in model.modules()):
        return None
    stepped = copy.deepcopy(model)
    stepped.network = step_by_step(model.network)
    views = [data.image(sample) for sample in _first_pixels(data, test)]
    predictions, operations = [], []
    for predictor in (model, stepped):
        classes = [most_likely(logits, logits.shape[1:]).ravel() for logits in predictor.logits(views)]
        predictions.append(np.concatenate(classes))
        energy = count_operations(predictor.network, map(predictor.passes, views))
        operations.append(sum(layer.events for layer in energy.synapses if layer.spike_input))
    return {
        "images": len(views),
        "agreement": float(np.mean(np.equal(*predictions))),
        "operations": operations,
    }


def _first_pixels(data: Prepared, test: list[int]) -> list[int]:
    """As many test images as it takes to reach `STEPWISE_PIXELS`; stepping through all would cost T passes more."""
    pixels = np.cumsum(data.index[test, 0, 2] * data.index[test, 0, 3])
    return test[: np.searchsorted(pixels, STEPWISE_PIXELS) + 1]
