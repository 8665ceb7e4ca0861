"""The chain of jobs behind one run: prepare, split, encode, any search, train, evaluate."""

import os
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from spikemake.plan.graph import Graph
from spikemake.plan.grid import Point
from spikemake.plan.job import Job
from spikemake.plan.raw_data import RawData
from spikemake.plan.registry import MODELS, Dataset, is_import_path
from spikemake.plan.settings import (
    MachineSettings,
    ModelSettings,
    PrepareSettings,
    SplitSettings,
    TrainSettings,
)

MOST_PREPARE_THREADS = 16


@dataclass(frozen=True)
class Run:
    point: Point
    train: Job
    evaluate: Job


def plan_runs(points: list[Point], graph: Graph, raw_data: RawData) -> list[Run]:
    searches: dict[str, dict[str, Job]] = {}  # the seeds of a run share one, which may have many trials
    runs = []
    for point in points:
        if (key := repr((point.candidates, point.folds))) not in searches:
            searches[key] = {"search": _plan_search(point, graph, raw_data)} if point.candidates else {}
        runs.append(_plan_run(point, searches[key], graph, raw_data))
    return runs


def _plan_run(point: Point, search: dict[str, Job], graph: Graph, raw_data: RawData) -> Run:
    inputs = _plan_data(point.settings, point.dataset, graph, raw_data)
    train = _plan_training("train", point.settings, point.label, inputs | search, graph, raw_data)
    evaluate = graph.add(
        "evaluate",
        _title(point.settings),
        "spikemake.evaluation.evaluate.run",
        {"own_classes": _own_classes(point.settings)},
        {"data": inputs["data"], "split": inputs["split"], "model": train},
        label=point.label,
        threads=train.threads,
        options=train.options,
    )
    return Run(point, train, evaluate)


def _plan_search(point: Point, graph: Graph, raw_data: RawData) -> Job:
    """Its winner is not known yet, so what follows is keyed by the search itself."""
    trials = {}
    for number, candidate in enumerate(point.candidates):
        values = " ".join(f"{axis}={value}" for axis, value in candidate.values.items())
        for fold in range(point.folds):
            inputs = _plan_data(
                candidate.settings, point.dataset, graph, raw_data, folds=point.folds, fold=fold
            )
            label = f"{point.settings['dataset']} {point.settings['model']} {values}, fold {fold + 1}"
            trials[f"{number}/{fold}"] = _plan_training(
                "trial", candidate.settings, label, inputs, graph, raw_data
            )
    settings = {"candidates": [candidate.values for candidate in point.candidates], "folds": point.folds}
    return graph.add("search", _title(point.settings), "spikemake.training.search.run", settings, trials)


def _plan_data(
    settings: dict[str, Any], entry: Dataset, graph: Graph, raw_data: RawData, **fold: int
) -> dict[str, Job]:
    dataset = settings["dataset"]
    sources, options = raw_data.reader_arguments(dataset, entry)
    options |= {axis: settings[axis] for axis in entry.axes}
    data = graph.add(
        "prepare",
        dataset,
        "spikemake.data.prepare.run",
        _part(settings, PrepareSettings) | {"reader": entry.reader, "reader_options": options},
        sources,
        also_runs=[str(entry.reader)],
        threads=1 if entry.generated else min(os.cpu_count() or 1, MOST_PREPARE_THREADS),
    )
    splitting = {"split": _part(settings, SplitSettings), **fold}
    inputs = {
        "data": data,
        "split": graph.add("split", dataset, "spikemake.data.split.run", splitting, {"data": data}),
    }
    model = MODELS.get(settings["model"])
    encoding: dict[str, Any] = {"signed": bool(model and model.signed_input)}
    if "spike_seed" in settings:
        encoding |= {"spike_seed": settings["spike_seed"], "steps": settings["T"]}
    return inputs | {"encoding": graph.add("encode", dataset, "spikemake.data.encode.run", encoding, inputs)}


def _plan_training(
    stage: str, settings: dict[str, Any], label: str, inputs: dict[str, Job], graph: Graph, raw_data: RawData
) -> Job:
    architecture, training, machine = (
        _part(settings, group) for group in (ModelSettings, TrainSettings, MachineSettings)
    )
    model, own_classes = settings["model"], _own_classes(settings)
    for path in own_classes:
        graph.sources.arguments(path)  # a class that is not there should stop the study now
    pretrained = training.pop("pretrained", None)
    weights = {"weights": raw_data.weights(pretrained, architecture["backbone"])} if pretrained else {}
    if not pretrained:
        training["encoder_lr"] = 1.0  # there is nothing to preserve
    return graph.add(
        stage,
        _title(settings),
        f"spikemake.training.{stage}.run",
        {"architecture": architecture, "training": training},
        {**inputs, **weights},
        also_runs=[MODELS[model].path if model in MODELS else model, *own_classes],
        label=label,
        threads=machine.pop("threads"),
        options=machine,
    )


def _part(settings: dict[str, Any], group: type[BaseModel]) -> dict[str, Any]:
    fields = group.model_fields
    return {key: value for key, value in settings.items() if key in fields}


def _title(settings: dict[str, Any]) -> str:
    return f"{settings['dataset']}-{settings['model']}"


def _own_classes(settings: dict[str, Any]) -> list[str]:
    return [value for value in _part(settings, ModelSettings).values() if is_import_path(value)]
