"""Experiments to points: the resolved settings of each run."""

import itertools
import math
import sys
from dataclasses import dataclass
from typing import Any

from spikemake.errors import UserError
from spikemake.plan.code import Sources
from spikemake.plan.config import Config, Experiment, Search
from spikemake.plan.registry import MODELS, Dataset
from spikemake.plan.settings import (
    OPTIONAL,
    ModelSettings,
    PrepareSettings,
    Settings,
    SplitSettings,
    TrainSettings,
)

MOST_RUNS = 10_000
# These decide which jobs a run needs, which must be known before its search has run.
UNSEARCHABLE = {"model", "T", "encoder", "neuron", "surrogate", "backbone", "pretrained", "seed"}
SEARCHABLE = sorted({*ModelSettings.model_fields, *TrainSettings.model_fields} - UNSEARCHABLE)


@dataclass(frozen=True)
class Candidate:
    values: dict[str, Any]  # of the searched settings
    settings: dict[str, Any]  # all those of its trials


@dataclass(frozen=True)
class Point:
    experiment: str
    settings: dict[str, Any]  # typed, and without those that its model and data set ignore
    label: str
    dataset: Dataset
    candidates: list[Candidate]  # of its search, if it has one; `settings` then holds the first's values
    folds: int


def expand(config: Config, study_name: str, sources: Sources) -> list[Point]:
    study = config.studies[study_name]
    where = f"studies.{study_name}"
    for place, values in {
        "defaults": config.defaults,
        "override": config.override,
        f"{where}.settings": study.settings,
    }.items():
        Settings.check(values, place)
    experiments = {name: experiment for name, experiment in study.experiments.items() if experiment}
    if sum(map(_size, experiments.values())) > MOST_RUNS:
        raise UserError(f"{where} has more than {MOST_RUNS:,} runs. Shorten its grids, or use `vary`.")

    points: dict[tuple[Any, ...], Point] = {}
    for name, experiment in experiments.items():
        _check(experiment, f"{where}.experiments.{name}")
        base = config.defaults | study.settings | experiment.settings
        for change in _changes(experiment):
            values = Settings.check(base | change | config.override, where).model_dump()
            dataset = config.find_dataset(values["dataset"], f"{where}.experiments.{name}")
            settings = _used(values, dataset, sources)
            search = experiment.search
            candidates = _candidates(search, settings, config.override) if search else []
            settings |= candidates[0].values if candidates else {}
            shown = [axis for axis in change if axis in settings and axis not in ("dataset", "model")]
            label = " ".join(
                [settings["dataset"], settings["model"], *(f"{axis}={settings[axis]}" for axis in shown)]
            )
            points.setdefault(
                (name, *settings.items()),
                Point(name, settings, label, dataset, candidates, search.folds if search else 0),
            )
        used = {axis for point in points.values() if point.experiment == name for axis in point.settings}
        for axis in sorted({*experiment.grid, *experiment.vary} - used):
            print(f"{where}.experiments.{name}: no run uses `{axis}`, so it is not varied.", file=sys.stderr)
    return list(points.values())


def _size(experiment: Experiment) -> int:
    search = experiment.search
    trials = search.folds * math.prod(map(len, search.over.values())) if search else 0
    runs = math.prod(map(len, experiment.grid.values())) * (1 + sum(map(len, experiment.vary.values())))
    return runs + runs // len(experiment.grid.get("seed", [0])) * trials


def _check(experiment: Experiment, where: str) -> None:
    """Each value alone, so that a message can say where it stands."""
    for key, value in experiment.settings.items():
        if isinstance(value, list):
            raise UserError(
                f"{where}.settings.{key}: this takes one value. Put lists under `grid` or `vary`."
            )
    Settings.check(experiment.settings, f"{where}.settings")
    search = experiment.search
    for kind, axes in {
        "grid": experiment.grid,
        "vary": experiment.vary,
        "search.over": search.over if search else {},
    }.items():
        for axis, values in axes.items():
            for value in values:
                Settings.check({axis: value}, f"{where}.{kind}")
    if search:
        Settings.check(search.settings, f"{where}.search.settings")
        for key in search.settings.keys() & {*PrepareSettings.model_fields, *SplitSettings.model_fields}:
            raise UserError(
                f"{where}.search.settings.{key}: trials must keep the run's data and split, or they would meet "
                "its test images. Shorten them with `epochs`, `samples_per_epoch` or `val_limit`."
            )
        for axis in search.over:
            if axis not in SEARCHABLE or axis in {*experiment.grid, *experiment.vary}:
                raise UserError(
                    f"{where}.search.over.{axis}: this cannot be searched. Keep it under `grid` or `vary` alone."
                )


def _combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _candidates(search: Search, settings: dict[str, Any], override: dict[str, Any]) -> list[Candidate]:
    """Trials take seed 0, so the seeds of a run share one search. An overridden setting is not searched."""
    axes = {axis: values for axis, values in search.over.items() if axis in settings and axis not in override}
    candidates = []
    for values in _combinations(axes) if axes else []:
        typed = Settings.check(
            settings | {"seed": 0} | search.settings | override | values, "search"
        ).model_dump()
        candidates.append(
            Candidate({axis: typed[axis] for axis in axes}, {key: typed[key] for key in settings})
        )
    return candidates


def _changes(experiment: Experiment) -> list[dict[str, Any]]:
    variations = [{}, *({axis: value} for axis, values in experiment.vary.items() for value in values)]
    combinations = _combinations(experiment.grid)
    return [combination | variation for variation in variations for combination in combinations]


def _used(settings: dict[str, Any], dataset: Dataset, sources: Sources) -> dict[str, Any]:
    model = settings["model"]
    if model in MODELS and dataset.task not in MODELS[model].tasks:
        suited = ", ".join(name for name, entry in MODELS.items() if dataset.task in entry.tasks)
        raise UserError(
            f"model: {model} cannot do {dataset.task}, which {settings['dataset']} needs. Use one of {suited}."
        )
    axes = (
        set(MODELS[model].axes)
        if model in MODELS
        else ModelSettings.model_fields.keys() & sources.arguments(model)
    )
    axes.update(dataset.axes)
    if "neuron" in axes and settings["neuron"] == "if":
        axes.discard("tau")
    if model in MODELS and dataset.task != "segmentation":
        axes.discard("context")
    if "encoder" in axes:
        axes.discard("spread" if settings["encoder"] == "bernoulli" else "gain")
    if dataset.own and model in MODELS and MODELS[model].signed_input and not settings["stretch"]:
        raise UserError(
            f"model: {model} takes square images of one size. Set `size: 64` and `stretch: true`."
        )
    if settings["stretch"] and not settings["size"]:
        raise UserError("stretch: there is no `size` to stretch to. Set one, or turn `stretch` off.")
    return {key: value for key, value in settings.items() if key not in OPTIONAL or key in axes}
