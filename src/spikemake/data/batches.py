"""Augmented training batches. Each is a function of the seed and its step, so a run can resume anywhere."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from spikemake.data.catalogue import VOID, Pair
from spikemake.data.pools import draw_pass, quota
from spikemake.data.prepared import Prepared
from spikemake.plan.settings import TrainSettings


class Batches:
    def __init__(
        self, data: Prepared, pools: list[list[int]], settings: TrainSettings, fill: Sequence[float]
    ) -> None:
        self.data, self.settings, self.fill = data, settings, fill
        self.pass_length = quota(pools) * len(pools)
        self._pass = lru_cache(4)(
            lambda lap: draw_pass(pools, np.random.default_rng([settings.seed, 0, lap]))
        )
        self.side = settings.crop or data.longest_side()
        self.steps_per_epoch = math.ceil(
            (settings.samples_per_epoch or self.pass_length) / settings.batch_size
        )

    def at(self, step: int) -> Pair:
        """Images [B, H, W, 3] and their targets. Shuffled passes follow on, so every batch is full."""
        rng = np.random.default_rng([self.settings.seed, 1, step])
        pairs = []
        for position in range(step * self.settings.batch_size, (step + 1) * self.settings.batch_size):
            lap, place = divmod(position, self.pass_length)
            sample = self._pass(lap)[place]
            pair = self.data.image(sample), self.data.target(sample)
            pairs.append(self.augment(pair, rng))
        images, targets = zip(*pairs, strict=True)
        return np.stack(images), np.stack(targets)

    def augment(self, pair: Pair, rng: np.random.Generator) -> Pair:
        """Cut a square patch out of an image and its mask through one and the same affine map."""
        image, target = pair
        side = self.side
        zoom, turn, mirror, across, down, contrast, brightness, quarters = rng.uniform(-1, 1, 8)
        scale = self.settings.zoom**zoom
        angle = math.radians(
            self.settings.rotation * turn + 90 * self.settings.turns * math.floor(2 * quarters)
        )
        linear = scale * np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        if self.settings.flip and mirror < 0:
            linear[:, 0] *= -1
        extent = np.array(image.shape[1::-1])
        centre = (extent - 1) / 2 + np.abs(extent - side * scale) / 2 * (across, down)
        # Whole pixels, so that a plain crop is not blurred.
        to_source = np.column_stack([linear, np.round(centre - linear.sum(axis=1) * (side - 1) / 2)])

        def warp(picture: np.ndarray, interpolation: int, border: Sequence[float]) -> np.ndarray:
            flags = interpolation | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(picture, to_source, (side, side), flags=flags, borderValue=border)

        patch = warp(image, cv2.INTER_LINEAR, self.fill)
        if self.settings.jitter:
            gain, offset = 1 + self.settings.jitter * contrast, 64 * self.settings.jitter * brightness
            patch = cv2.addWeighted(patch, gain, patch, 0, offset)
        return patch, self.data.task.follow(target, lambda mask: warp(mask, cv2.INTER_NEAREST, (VOID,)))
