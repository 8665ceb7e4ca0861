"""Choosing a model and its settings from a look at the data."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from huggingface_hub import hf_hub_download

from spikemake.data.catalogue import VOID, Catalogue, Pair
from spikemake.plan.registry import HUB_WEIGHTS

LOOKS = 12
SMALL_IMAGE, PHOTO, PATCH = 96, 256, 64  # sides, in pixels
THINNEST = 3.5  # pixels across that a structure should keep when its image shrinks
THICK = 16  # pixels across that a ResNet's coarse output can follow
LEAST_EPOCHS, MOST_EPOCHS = 5, 30


@dataclass
class Advice:
    model: str
    settings: dict[str, Any]
    budget: int  # training samples that take a few minutes on one core
    least_per_epoch: int  # so that a handful of images still gives enough steps
    reasons: list[str] = field(default_factory=list)

    def schedule(self, images: int, epochs: int | None) -> dict[str, int]:
        per_epoch = max(images, self.least_per_epoch)
        fitting = int(np.clip(round(self.budget / per_epoch), LEAST_EPOCHS, MOST_EPOCHS))
        return {"epochs": epochs or fitting, "samples_per_epoch": per_epoch}


def advise(catalogue: Catalogue) -> Advice:
    training = [sample for sample in catalogue.samples if sample.side in (None, "train")]
    pairs = (sample.load() for sample in training[:: math.ceil(len(training) / LOOKS)])
    if catalogue.task == "classification":
        return _for_labels(round(np.median([max(image.shape[:2]) for image, _ in pairs])))
    return _for_masks(np.array(list(map(_measure, pairs))), len(catalogue.classes))


def _for_labels(side: int) -> Advice:
    settings = {
        "stretch": True,
        "batch_size": 32,
        "rotation": 15,
        "zoom": 1.15,
        "jitter": 0.15,
        "balance": 0.5,
    }
    reasons = ["Rare classes weigh more in the loss."]
    if side > SMALL_IMAGE and _has_pretrained_weights(reasons):
        reasons.append(f"Images of about {side} px suit an ImageNet-pretrained encoder.")
        return Advice("spiking_resnet", settings | {"size": 128, "T": 8, "lr": 3e-3}, 5000, 256, reasons)
    reasons.append(f"Images of about {side} px get a small network, trained from scratch.")
    size = int(np.clip(side, 16, 64))
    return Advice(
        "spiking_cnn",
        settings | {"size": size, "width": 32, "T": 4, "lr": 5e-3, "optimizer": "muon"},
        40_000,
        256,
        reasons,
    )


def _measure(pair: Pair) -> tuple[float, float, float]:
    """An image's longest side, and its foreground's area and outline."""
    mask = pair[1]
    foreground = ((mask != 0) & (mask != VOID)).astype(np.uint8)
    depth = cv2.distanceTransform(np.pad(foreground, 1), cv2.DIST_L1, 3)
    return max(mask.shape), foreground.sum(), (depth == 1).sum()


def _for_masks(measures: np.ndarray, classes: int) -> Advice:
    sides, areas, outlines = measures.T
    side = round(np.median(sides))
    thickness = 2 * areas.sum() / outlines.sum() if outlines.any() else side
    settings: dict[str, Any] = {"loss": "ce_dice", "zoom": 1.2, "jitter": 0.2, "balance": 0.3 * (classes > 2)}
    reasons = [f"The images are about {side} px, and their structures about {thickness:.0f} px across."]
    if side >= PHOTO * 0.75 and thickness * PHOTO / side >= THICK and _has_pretrained_weights(reasons):
        reasons.append("Large objects suit an ImageNet-pretrained encoder.")
        settings |= {"size": PHOTO, "crop": 192, "T": 8, "lr": 2.5e-3, "encoder_lr": 0.075, "distil": 12}
        return Advice("spiking_resnet", settings, 2500, 96, reasons)

    size = int(np.clip(side * THINNEST / thickness, min(side, 2 * PATCH), side))
    settings |= {
        "size": max(16, size),
        "width": 16,
        "T": 4,
        "lr": 8e-3,
        "optimizer": "muon",
        "energy_weight": 0.1,
    }
    if size <= 2 * PATCH:
        return Advice(
            "spiking_unet",
            settings | {"rotation": 15},
            20_000 * PATCH**2 // max(PATCH, size) ** 2,
            96,
            reasons,
        )
    reasons.append(
        f"They would vanish in a small picture, so training takes {PATCH} px patches at any angle."
    )
    return Advice("spiking_unet", settings | {"crop": PATCH, "rotation": 180}, 20_000, 2000, reasons)


def _has_pretrained_weights(reasons: list[str]) -> bool:
    try:
        hf_hub_download(HUB_WEIGHTS["resnet18"], "model.safetensors")
    except OSError:
        reasons.append("ImageNet weights would help, but the Hugging Face hub is out of reach.")
        return False
    return True
