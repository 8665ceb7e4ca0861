"""A few images and what a network makes of them, so that the report never has to load one."""

from functools import partial

import cv2
import numpy as np
import torch

from spikemake.data.batches import Batches
from spikemake.data.prepared import Prepared
from spikemake.data.spacing import evenly_spaced
from spikemake.data.view import resize
from spikemake.spikes.count import Readout
from spikemake.spikes.rate import settled
from spikemake.training.predictor import Classifier, Predictor, most_likely

SAMPLES = 5
LONGEST_SIDE = 512
THUMBNAIL_SIDE = 160


def sample_predictions(model: Predictor, data: Prepared, test: list[int]) -> dict[str, np.ndarray]:
    """Evenly spaced test images: the same for every model, and not picked by how well they came out."""
    pictures = {}
    for number, sample in enumerate(evenly_spaced(test, SAMPLES)):
        truth, image = data.native_target(sample), data.image(sample)
        predicted = most_likely(next(model.logits([image])), truth.shape)
        shown = pictures[f"image_{number}"] = resize(image, min(LONGEST_SIDE, max(image.shape)))
        shrink = partial(cv2.resize, dsize=shown.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        pictures[f"truth_{number}"] = data.task.follow(truth, shrink)
        pictures[f"predicted_{number}"] = data.task.follow(predicted, shrink)
        if isinstance(model, Classifier) and (maps := _class_maps(model, image)) is not None:
            pictures[f"evidence_{number}"] = maps[predicted.item()]
    return pictures


@torch.no_grad()
def _class_maps(model: Predictor, image: np.ndarray) -> np.ndarray | None:
    """Class-activation maps [classes, h, w]: what the read-out gives at each place, before it is averaged."""
    readout = next((module for module in model.modules() if isinstance(module, Readout)), None)
    if readout is None:
        return None
    outputs = []
    with readout.conv.register_forward_hook(lambda module, inputs, output: outputs.append(output)):
        model(next(model.passes(image)))
    return settled(outputs[0]).mean(0).cpu().numpy()


def augmentations(batches: Batches, sample: int) -> dict[str, np.ndarray]:
    """An image, and a few of the forms in which training would meet it."""
    pair, rng = (batches.data.image(sample), batches.data.target(sample)), np.random.default_rng(0)
    forms = [pair[0], *(batches.augment(pair, rng)[0] for _ in range(SAMPLES))]
    return {
        f"augmented_{number}": resize(form, min(THUMBNAIL_SIDE, max(form.shape)))
        for number, form in enumerate(forms)
    }
