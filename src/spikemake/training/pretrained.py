"""Starting an encoder from ImageNet weights."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from spikemake.data.batches import Batches
from spikemake.errors import UserError
from spikemake.spikes.calibration import calibrate
from spikemake.training.predictor import Predictor

CALIBRATION_PIXELS = 2**20
MOST_CALIBRATION_IMAGES = 64
PRICE_OF_ENERGY = 0.2  # for each unit of `energy_weight`; chosen on VOC's validation images


def calibration_images(model: Predictor, batches: Batches) -> torch.Tensor:
    count = int(np.clip(CALIBRATION_PIXELS // batches.side**2, 1, MOST_CALIBRATION_IMAGES))
    steps = range(math.ceil(count / batches.settings.batch_size))
    return model.normalise(torch.from_numpy(np.concatenate([batches.at(step)[0] for step in steps])[:count]))


def start_from_pretrained(
    encoder: Any, source: Path, images: torch.Tensor, energy_weight: float
) -> torch.nn.Module:
    """Give `encoder` its weights, calibrate it on `images`, and return the ReLU encoder that it came from."""
    file = source / "model.safetensors" if source.is_dir() else source
    original = encoder.as_ann().to(images.device, memory_format=torch.channels_last).eval()
    try:
        weights = load_file(file)
        for network in (encoder, original):
            network.load_pretrained(weights)
    except (SafetensorError, KeyError) as error:
        raise UserError(
            f"{file} does not hold the weights of this `backbone` ({error}). "
            "Set `pretrained` to a safetensors file with torchvision's or timm's parameter names."
        ) from None
    if encoder.steps:
        calibrate(encoder, original, images, PRICE_OF_ENERGY * energy_weight)
    return original
