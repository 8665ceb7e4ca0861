"""Scores of a test set, all from one confusion matrix, with intervals from resampling its images."""

from typing import Any, NamedTuple

import numpy as np

from spikemake.training.confusion import confusion_matrix, iou, tally

RESAMPLES = 1000
MARGIN_BINS, LARGEST_MARGIN = 2**14, 32.0


def per_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    """NaN for a class that is neither present nor predicted; means skip those, as scikit-learn's do."""
    hits, true, predicted = counts
    seen = np.where(true + predicted > 0, 1.0, np.nan)
    return {
        "iou": iou(counts),
        "precision": seen * hits / np.maximum(predicted, 1),
        "recall": seen * hits / np.maximum(true, 1),
        "f1": seen * 2 * hits / np.maximum(true + predicted, 1),
    }


def summarise(counts: np.ndarray) -> dict[str, float]:
    """Precision, recall and F1 are means over classes or, with two classes, those of the foreground."""
    scores = per_class(counts)
    summary = {"accuracy": counts[0].sum() / counts[1].sum(), "miou": np.nanmean(scores.pop("iou"))}
    for name, values in scores.items():
        summary[name] = np.nan_to_num(values[1]) if len(values) == 2 else np.nanmean(values)
    return {name: float(value) for name, value in summary.items()}


class ScoredImage(NamedTuple):
    group: str | int
    counts: np.ndarray  # its tally


class Scorer:
    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.confusion = np.zeros((classes, classes), np.int64)
        self.images: list[ScoredImage] = []
        self._margins = np.zeros((2, MARGIN_BINS), np.int64)

    def add(
        self,
        truth: np.ndarray,
        predicted: np.ndarray,
        margin: np.ndarray | None = None,
        group: str | None = None,
    ) -> None:
        """`margin` is the foreground's logit less the background's, where there are just those two."""
        confusion = confusion_matrix(truth, predicted, self.classes)
        if confusion.any():
            self.confusion += confusion
            self.images.append(ScoredImage(group or len(self.images), tally(confusion)))
        if margin is not None:
            margin = margin.clip(-LARGEST_MARGIN, LARGEST_MARGIN)
            for label, histogram in enumerate(self._margins):
                histogram += np.histogram(
                    margin[truth == label], MARGIN_BINS, (-LARGEST_MARGIN, LARGEST_MARGIN)
                )[0]

    def results(self, commonest_class: int) -> dict[str, Any]:
        """The trivial baseline always gives the class that is commonest in training."""
        counts = tally(self.confusion)
        trivial = np.zeros_like(self.confusion)
        trivial[:, commonest_class] = self.confusion.sum(1)
        per_image = float(np.mean([np.nanmean(iou(image.counts)) for image in self.images]))
        return {
            "scores": summarise(counts) | {"miou_per_image": per_image, "auc": self._auc()},
            "intervals": self._intervals(),
            "baseline": summarise(tally(trivial)),
            "per_class": {
                name: [None if np.isnan(value) else value for value in values.tolist()]
                for name, values in per_class(counts).items()
            },
            "confusion": self.confusion.tolist(),
        }

    def _auc(self) -> float | None:
        """From histograms, so that memory does not grow with the test set; a shared bin counts as a tie."""
        background, foreground = self._margins.astype(np.float64)
        if not (background.any() and foreground.any()):
            return None
        wins = foreground @ (background.cumsum() - background / 2)
        return float(wins / (background.sum() * foreground.sum()))

    def _intervals(self) -> dict[str, list[float]]:
        """95% percentile bootstrap. Pixels of an image are not independent, nor are images of a group.

        So whole groups are drawn, or whole images if the test set is a single group.
        """
        groups: dict[str | int, Any] = {}
        for group, counts in self.images:
            groups[group] = groups.get(group, 0) + counts
        units = np.array([*groups.values()] if len(groups) > 1 else [i.counts for i in self.images], float)
        draws = np.random.default_rng(0).multinomial(len(units), [1 / len(units)] * len(units), RESAMPLES)
        resampled = [summarise(counts) for counts in np.tensordot(draws, units, 1)]
        intervals = {
            name: np.percentile([r[name] for r in resampled], [2.5, 97.5]).tolist() for name in resampled[0]
        }
        if self.confusion.trace() == self.confusion.sum():
            # There is no mistake to resample, so this is the exact binomial bound.
            intervals["accuracy"][0] = 0.025 ** (1 / len(units))
        return intervals
