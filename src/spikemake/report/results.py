"""A study's results as the notebooks see them: runs grouped over their seeds."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spikemake.disk import read_json
from spikemake.evaluation.energy import Energy
from spikemake.report.run_table import settings_of
from spikemake.report.tasks import TASKS, TaskWording

# Variants may differ in these, and in whatever they searched, and still have the same shape, data and budget.
TUNED = {"optimizer", "lr", "encoder_lr", "warmup", "weight_decay", "batch_size", "dropout", "val_limit"}
# These decide which images are tested.
TEST_SET = {"dataset", "limit", "coco_classes", "split", "split_seed", "test_fraction"}
TWINS_DIFFER_IN = {"model", "energy_weight", "distil", "epochs", "samples_per_epoch"}
EQUALLY_ACCURATE = 0.01
SCORE_NAMES = {"miou": "mIoU", "f1": "F1", "accuracy": "accuracy"}


@dataclass(eq=False)
class Variant:
    """One combination of settings, with a record for each seed that has finished."""

    experiment: str
    name: str
    settings: dict[str, Any]
    twin_model: str | None
    records: dict[int, dict[str, Any]] = field(default_factory=dict)

    @property
    def dataset(self) -> str:
        return self.settings["dataset"]

    @property
    def model(self) -> str:
        return self.settings["model"]

    @property
    def first(self) -> dict[str, Any]:
        """Figures of a single run show the first seed, not the best."""
        return self.records[min(self.records)]

    @cached_property
    def energies(self) -> list[Energy]:
        return [Energy.from_dict(self.records[seed]["operations"]) for seed in sorted(self.records)]

    @property
    def spiking(self) -> bool:
        return bool(self.energies[0].neurons)

    @property
    def leaks(self) -> bool:
        return self.settings["split"] == "file"

    @property
    def main_score(self) -> str:
        return self.task.main_score(len(self.first["data"]["classes"]))

    @property
    def task(self) -> TaskWording:
        return TASKS[self.first["data"]["task"]]

    @property
    def validation(self) -> float:
        return float(np.mean([r["history"][r["best_epoch"] - 1]["val_score"] for r in self.records.values()]))

    def scores(self, name: str | None = None) -> dict[int, float]:
        return {seed: record["scores"][name or self.main_score] for seed, record in self.records.items()}

    def score(self, name: str | None = None) -> float:
        return float(np.mean(list(self.scores(name).values())))

    def energy(self, view: str = "energy_mj") -> float:
        return float(np.mean([getattr(energy, view) for energy in self.energies]))

    def saving(self, view: str = "energy_mj") -> float:
        """How many times more the same network would spend as an ANN."""
        return self.energy(f"ann_{view}") / self.energy(view)

    @property
    def budget(self) -> int:
        """In training samples, whether or not it stopped early."""
        settings = self.settings
        return settings["epochs"] * (settings["samples_per_epoch"] or self.first["data"]["images"]["train"])

    def differences(self, other: "Variant") -> set[str]:
        shared = self.settings.keys() & other.settings.keys()
        return {key for key in shared if self.settings[key] != other.settings[key]}

    def untuned_differences(self, other: "Variant") -> set[str]:
        searches = filter(None, (self.first["search"], other.first["search"]))
        return self.differences(other) - TUNED - {key for search in searches for key in search["winner"]}


class Results:
    """`folder` is `results/<study>`, or the collect stage's output."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.study = read_json(self.folder / "study.json")
        self.datasets: dict[str, dict[str, Any]] = self.study["datasets"]
        records = self.study["records"]
        self.unfinished = [run for run in self.study["runs"] if run["run_key"] not in records]
        self.unfinished += [
            {"experiment": name, "label": "spike timing", "failure": experiment["failure"]}
            for name, experiment in self.study["timing"].items()
            if not experiment["finished"]
        ]
        variants: dict[tuple[Any, ...], Variant] = {}
        for run in self.study["runs"]:
            if record := records.get(run["run_key"]):
                settings = settings_of(run, record)
                seed = settings.pop("seed")
                name = re.sub(r" seed=\d+", "", run["label"]).removeprefix(f"{settings['dataset']} ")
                variant = Variant(run["experiment"], name, settings, run["twin"])
                variants.setdefault(tuple(settings.items()), variant).records[seed] = record | {
                    "key": run["run_key"]
                }
        self.variants = list(variants.values())

    def title(self, dataset: str) -> str:
        return self.datasets[dataset]["title"]

    def by_dataset(self, *models: str) -> dict[str, list[Variant]]:
        """Variants of these models, or of all."""
        found: dict[str, list[Variant]] = {}
        for variant in self.variants:
            if not models or variant.model in models:
                found.setdefault(variant.dataset, []).append(variant)
        return found

    def headlines(self, dataset: str) -> list[Variant]:
        """For each model, the variant that did best on validation. A split that leaks has no say in that."""
        variants = self.by_dataset()[dataset]
        models = dict.fromkeys(variant.model for variant in variants)
        return [
            max((v for v in variants if v.model == model), key=lambda v: (not v.leaks, v.validation))
            for model in models
        ]

    def twin(self, variant: Variant) -> Variant | None:
        twins = [
            other
            for other in self.variants
            if other.model == variant.twin_model
            and other.budget == variant.budget
            and variant.untuned_differences(other) <= TWINS_DIFFER_IN
        ]
        return min(
            twins, key=lambda twin: (twin.settings.get("energy_weight", 0), -twin.validation), default=None
        )

    def tested_alike(self, variant: Variant) -> list[Variant]:
        return [other for other in self.variants if not variant.differences(other) & TEST_SET]

    def cheapest_rival(self, variant: Variant) -> Variant | None:
        """The trained ANN that spends least at 8 bits with zeros skipped, among those that score as well."""
        rivals = [
            other
            for other in self.tested_alike(variant)
            if not other.spiking and other.score(variant.main_score) >= variant.score() - EQUALLY_ACCURATE
        ]
        return min(rivals, key=lambda rival: rival.energy("int8_mj"), default=None)

    def is_complete(self, variant: Variant) -> bool:
        return (
            sum(variant.first["data"]["images"].values()) == self.datasets[variant.dataset]["official_images"]
        )

    def scale(self, variant: Variant) -> str:
        dataset, images = self.datasets[variant.dataset], sum(variant.first["data"]["images"].values())
        if dataset["generated"]:
            return f"generated data, {images:,} images"
        if images >= (dataset["official_images"] or 0):
            return f"all {images:,} images"
        return f"a subset, {images:,} of {dataset['official_images']:,} images"

    def pictures(self, variant: Variant) -> dict[str, np.ndarray]:
        with np.load(self.folder / "samples" / f"{variant.first['key']}.npz") as pictures:
            return dict(pictures)
