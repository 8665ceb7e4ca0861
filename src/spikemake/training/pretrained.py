"""Starting an encoder from ImageNet weights."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from spikemake.data.batches import Batches
from spikemake.errors import UserError
from spikemake.training.predictor import Predictor

CALIBRATION_BATCHES = 2


def calibration_images(model: Predictor, batches: Batches) -> torch.Tensor:
    pixels = [torch.from_numpy(batches.at(step)[0]) for step in range(CALIBRATION_BATCHES)]
    return model.normalise(torch.cat(pixels))


def start_from_pretrained(encoder: Any, source: Path, images: torch.Tensor) -> torch.nn.Module:
    """Give `encoder` its weights, fit its thresholds on `images`, and return the ReLU encoder that it came from."""
    file = source / "model.safetensors" if source.is_dir() else source
    original = encoder.as_ann().to(images.device, memory_format=torch.channels_last).eval()
    try:
        weights = load_file(file)
        for network in (encoder, original):
            network.start_from(weights, images)
    except (SafetensorError, KeyError) as error:
        raise UserError(
            f"{file} does not hold the weights of this `backbone` ({error}). "
            "Set `pretrained` to a safetensors file with torchvision's or timm's parameter names."
        ) from None
    return original
