"""A network with its preprocessing and class names: all that it takes to predict."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from spikemake.data.view import network_view
from spikemake.models.build import build_model
from spikemake.spikes.encoders import encoder_of


class Predictor(nn.Module, ABC):
    """Called as a module it takes normalised images [B, 3, H, W] to logits; `predict` takes a raw image."""

    def __init__(
        self,
        architecture: dict[str, Any],
        preprocessing: dict[str, Any],
        classes: list[str],
        legend: list[dict[str, Any]] | None = None,
        temperature: float = 1.0,
    ) -> None:
        super().__init__()
        self.architecture, self.preprocessing, self.classes = architecture, preprocessing, classes
        self.legend = legend  # each class's value and colour in the user's own masks
        self.temperature = temperature  # logits divided by it give calibrated probabilities
        settings = dict(architecture)
        self.network = build_model(settings.pop("model"), len(classes), **settings)
        for weight in self.network.parameters():
            if weight.ndim == 4:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        self.mean: torch.Tensor
        self.std: torch.Tensor
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(preprocessing[name])[:, None, None], persistent=False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images)

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        """RGB bytes [B, H, W, 3] to the network's input [B, 3, H, W], channels last."""
        images = pixels.to(self.mean.device, non_blocking=True).permute(0, 3, 1, 2)
        return (images - self.mean).div_(self.std)

    @abstractmethod
    def passes(self, view: np.ndarray) -> Iterator[torch.Tensor]:
        """The network's inputs [1, 3, H, W] for one image in its view."""

    @abstractmethod
    def logits(self, views: Iterable[np.ndarray]) -> Iterator[torch.Tensor]:
        """[classes, H, W] for each image in the network's view, whatever its neighbours; a label is one pixel."""

    @abstractmethod
    def predict_all(self, images: Iterable[np.ndarray]) -> Iterator[Any]:
        """An answer for each RGB image [H, W, 3] of bytes, read as they are needed."""

    def predict(self, image: np.ndarray) -> Any:
        return next(self.predict_all([image]))


class Segmenter(Predictor):
    GRID = 16  # four halvings: padded to this, a whole image meets the same pooling grid as a training patch
    TILE = 1024
    MARGIN = 160  # farther than the U-Nets can see, so that tiles join without a seam

    def passes(self, view: np.ndarray) -> Iterator[torch.Tensor]:
        for (rows, _), (columns, _) in self._tiles(view):
            tile = self.normalise(torch.tensor(view[rows, columns])[None])
            yield nn.functional.pad(tile, (0, -tile.shape[3] % self.GRID, 0, -tile.shape[2] % self.GRID))

    @torch.no_grad()
    def logits(self, views: Iterable[np.ndarray]) -> Iterator[torch.Tensor]:
        for view in views:
            whole = torch.empty(len(self.classes), *view.shape[:2], device=self.mean.device)
            for tile, ((rows, own_rows), (columns, own_columns)) in zip(
                self.passes(view), self._tiles(view), strict=True
            ):
                whole[:, rows, columns][:, own_rows, own_columns] = self.network(tile)[
                    0, :, own_rows, own_columns
                ]
            yield whole

    def predict_all(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Class indices [H, W], at each image's own size."""
        for image in images:
            yield most_likely(next(self.logits([network_view(image, self.preprocessing)])), image.shape[:2])

    def _tiles(self, view: np.ndarray) -> Iterator[tuple[tuple[slice, slice], ...]]:
        """Along each axis: the span that a tile reads, and the part of that span that it answers for."""

        def spans(length: int) -> Iterator[tuple[slice, slice]]:
            step = self.TILE if length > self.TILE + 2 * self.MARGIN else length
            for start in range(0, length, step):
                first, stop = max(0, start - self.MARGIN), min(start + step, length)
                yield slice(first, stop + self.MARGIN), slice(start - first, stop - first)

        return itertools.product(*map(spans, view.shape[:2]))


class Classifier(Predictor):
    PIXELS_A_BATCH = 2**17

    def passes(self, view: np.ndarray) -> Iterator[torch.Tensor]:
        yield self.normalise(torch.tensor(view)[None])

    @torch.no_grad()
    def logits(self, views: Iterable[np.ndarray]) -> Iterator[torch.Tensor]:
        # Batches are always full: another size can round differently, and rounding can tip a neuron.
        # A network that steps through time gains nothing from them on a CPU.
        pixels = 0 if self.mean.is_cpu and encoder_of(self) else self.PIXELS_A_BATCH
        for shape, alike in itertools.groupby(views, key=lambda view: view.shape):
            batch = np.zeros((max(1, pixels // (shape[0] * shape[1])), *shape), np.uint8)
            while chunk := list(itertools.islice(alike, len(batch))):
                batch[: len(chunk)] = chunk
                yield from self.network(self.normalise(torch.from_numpy(batch)))[: len(chunk), :, None, None]

    def predict_all(self, images: Iterable[np.ndarray]) -> Iterator[tuple[str, float]]:
        """Each label, and the calibrated probability that it is right."""
        return map(self.label, self.logits(network_view(image, self.preprocessing) for image in images))

    def label(self, logits: torch.Tensor) -> tuple[str, float]:
        confidence, index = (logits.flatten() / self.temperature).softmax(0).max(0)
        return self.classes[index], confidence.item()


def make_predictor(architecture: dict[str, Any], **description: Any) -> Predictor:
    kind = {"segmentation": Segmenter, "classification": Classifier}[architecture["task"]]
    return kind(architecture, **description)


def enlarged(plane: torch.Tensor, size: tuple[int, ...]) -> torch.Tensor:
    return (
        plane
        if plane.shape == size
        else nn.functional.interpolate(plane[None, None], size, mode="bilinear")[0, 0]
    )


def most_likely(logits: torch.Tensor, size: tuple[int, ...]) -> np.ndarray:
    """The best class at each pixel of `size`. Classes are enlarged one at a time, to spare memory."""
    if logits.shape[1:] == size:
        return logits.max(0).indices.to(torch.int16).cpu().numpy()  # several times quicker than argmax
    best = enlarged(logits[0], size)
    winners = torch.zeros(size, dtype=torch.int16, device=logits.device)
    for index in range(1, len(logits)):
        plane = enlarged(logits[index], size)
        winners.masked_fill_(plane > best, index)
        best = torch.maximum(best, plane)
    return winners.cpu().numpy()
