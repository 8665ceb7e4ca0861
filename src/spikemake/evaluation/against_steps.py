"""What a network with an input encoder loses by stopping early."""

import copy
from typing import Any

import numpy as np

from spikemake.data.prepared import Prepared
from spikemake.data.spacing import evenly_spaced
from spikemake.evaluation.operations import count_operations
from spikemake.spikes.encoders import encoder_of
from spikemake.training.predictor import Predictor

SCORED_IMAGES, COUNTED_IMAGES = 500, 50


def against_steps(model: Predictor, data: Prepared, test: list[int]) -> dict[str, Any] | None:
    """Accuracy and energy on part of the test set, if the network stops after T, T / 2, T / 4 ... steps."""
    if (encoder := encoder_of(model)) is None:
        return None
    model, encoder = copy.deepcopy((model, encoder))
    scored = evenly_spaced(test, SCORED_IMAGES)
    labels = [data.target(sample).item() for sample in scored]
    points = []
    while encoder.steps:
        predicted = [logits.argmax().item() for logits in model.logits(map(data.image, scored))]
        counted = (model.passes(data.image(sample)) for sample in evenly_spaced(scored, COUNTED_IMAGES))
        energy = count_operations(model.network, counted)
        points.append({"T": encoder.steps, "accuracy": np.equal(predicted, labels).mean(), **energy.totals()})
        encoder.steps //= 2
    return {"images": len(scored), "points": points[::-1]}
