"""How much of the test set has a relative in training, and what that does to its accuracy."""

from typing import Any

import numpy as np

from spikemake.evaluation.metrics import ScoredImage, summarise


def leak(images: list[ScoredImage], training_groups: set[str]) -> dict[str, Any]:
    parts: dict[str, list[np.ndarray]] = {"leaked": [], "clean": []}
    for image in images:
        parts["leaked" if image.group in training_groups else "clean"].append(image.counts)
    return {
        name: {"images": len(part), "accuracy": summarise(np.sum(part, 0))["accuracy"] if part else None}
        for name, part in parts.items()
    }
