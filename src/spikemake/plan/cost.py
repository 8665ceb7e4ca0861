"""What a job will roughly take. It is guessed from settings alone, so it holds for any model and data set."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from spikemake.disk import MOST_RAW_BYTES, files_under
from spikemake.plan.cards import wants_card
from spikemake.plan.config import Config
from spikemake.plan.graph import Graph
from spikemake.plan.job import Job
from spikemake.plan.settings import TrainSettings
from spikemake.plan.store import is_finished
from spikemake.plan.timing_settings import RULES

TRAINING = ("train", "trial")

# Taken for a data set that is not yet prepared, and whose registry entry and settings do not say.
USUAL_IMAGES, USUAL_SIDE, GENERATED_SIDE = 500, 512, 64
USUAL_WIDTH = 16  # for a model that has no `width`
TEST_SHARE = 0.2
COMPRESSION = 8

START_SECONDS = 8  # Python, torch, and compiled kernels
BASE_MB = 3000
PREPARE_SECONDS = 0.01  # an image
SECONDS_A_SIMULATED_MS = 1e-7
# A guess, not a measurement: one card against one core, and the least that launching a step costs.
GPU_SPEED_UP, GPU_STEP_SECONDS, GPU_HOST_MB = 200, 0.02, 8000


class Cost(NamedTuple):
    seconds: float = START_SECONDS  # on one core, or on one card
    memory_mb: float = BASE_MB
    disk_mb: float = 1


class Images(NamedTuple):
    number: int
    pixels: float  # of each
    has_masks: bool


class Network(NamedTuple):
    """In training, for each pixel of a batch."""

    seconds: float
    memory_mb: float
    file_mb: float  # of the whole model


def network_cost(architecture: dict[str, Any], has_masks: bool) -> Network:
    """Fitted to the built-in models on a 2.8 GHz Xeon. Convolutions grow with the square of the width."""
    if backbone := architecture.get("backbone"):
        depth = int("".join(filter(str.isdigit, backbone)))
        return Network(0.2e-6 * depth, 200e-6 * depth, 2.5 * depth)
    width = architecture.get("width", USUAL_WIDTH)
    share = 1 if has_masks else 0.12  # a classifier has no decoder, and soon shrinks its input
    return Network(share * (1.5 + width**2 / 160) * 1e-6, share * 200e-6 * width, share * 0.03 * width**2)


class Costs:
    def __init__(self, graph: Graph, config: Config) -> None:
        self.graph, self.config = graph, config
        self._images: dict[tuple[Path, bool], Images] = {}

    def of(self, job: Job, has_gpu: bool) -> Cost:
        on_card = has_gpu and wants_card(job)
        if job.stage in TRAINING:
            return self._training(job, on_card)
        if job.stage == "evaluate":
            return self._evaluation(job, on_card)
        if job.stage == "prepare":
            return self._preparation(job)
        return _timing(job.settings) if job.stage == "timing" else Cost()

    def _training(self, job: Job, on_card: bool) -> Cost:
        images = self.images(self.graph.jobs[job.inputs["data"]])
        network = network_cost(job.settings.get("architecture", {}), images.has_masks)
        settings = TrainSettings.model_construct(**job.settings.get("training", {}))
        pixels = settings.crop**2 if settings.crop else images.pixels
        samples = settings.epochs * (settings.samples_per_epoch or images.number * (1 - TEST_SHARE))
        validated = settings.epochs * min(images.number * TEST_SHARE / 2, settings.val_limit or math.inf)
        if "encoder" in (architecture := job.settings.get("architecture", {})):
            validated *= architecture.get("T", 1)  # it trains in one pass, and validates step by step
        seconds = network.seconds * (samples * pixels + validated * images.pixels / 3)
        memory = BASE_MB + settings.batch_size * pixels * network.memory_mb + 6 * network.file_mb
        if on_card:
            seconds = max(seconds / GPU_SPEED_UP, samples / settings.batch_size * GPU_STEP_SECONDS)
        return Cost(START_SECONDS + seconds, GPU_HOST_MB if on_card else memory, network.file_mb)

    def _evaluation(self, job: Job, on_card: bool) -> Cost:
        images = self.images(self.graph.jobs[job.inputs["data"]])
        architecture = self.graph.jobs[job.inputs["model"]].settings.get("architecture", {})
        network = network_cost(architecture, images.has_masks)
        passes = 2 + architecture.get("T", 0)  # to score, to count operations, and at worst one a time step
        seconds = passes * network.seconds / 3 * images.number * TEST_SHARE * images.pixels
        memory = BASE_MB + min(images.pixels, 1024**2) * network.memory_mb  # larger images are tiled
        return Cost(START_SECONDS + seconds / (GPU_SPEED_UP if on_card else 1), memory)

    def _preparation(self, job: Job) -> Cost:
        images = self.images(job)
        raw_mb = images.number * images.pixels * (3 + images.has_masks) / 1e6
        return Cost(
            START_SECONDS + images.number * PREPARE_SECONDS,
            BASE_MB + 100 * job.threads + images.number / 20,  # a reader may hold every annotation
            raw_mb if raw_mb * 1e6 < MOST_RAW_BYTES else raw_mb / COMPRESSION,
        )

    def images(self, prepare: Job) -> Images:
        """Measured once they are prepared, which they are by the time that training is submitted."""
        key = prepare.folder, (prepare.folder, True) in self._images or is_finished(prepare.folder)
        if key not in self._images:
            self._images[key] = self._size_up(prepare, is_prepared=key[1])
        return self._images[key]

    def _size_up(self, prepare: Job, is_prepared: bool) -> Images:
        settings = prepare.settings
        entry = self.config.find_dataset(settings["dataset"])
        has_masks = entry.task == "segmentation"
        if is_prepared:
            import numpy as np  # a run with nothing to do should not wait for it

            shapes = np.load(prepare.folder / "index.npy")[:, 0, 2:4]
            return Images(len(shapes), float(shapes.prod(axis=1).mean()), has_masks)
        own_files = len(files_under(prepare.inputs["images"])) if entry.own else 0
        count = min(entry.official_images or own_files or USUAL_IMAGES, 2 * (settings["limit"] or math.inf))
        side = settings["size"] or (GENERATED_SIDE if entry.generated else USUAL_SIDE)
        return Images(int(count), side**2, has_masks)


def _timing(settings: dict[str, Any]) -> Cost:
    rules = len(settings.get("rules", RULES))
    if "duration" not in settings:
        return Cost(START_SECONDS + 2 * rules * len(settings.get("tables", [0])) * settings.get("repeats", 1))
    conditions = sum(map(len, settings.get("vary", {}).values())) or 1
    tuning = 10 * settings.get("tuning_seeds", 0) * settings.get("tuning_epochs", 0)
    epochs = settings.get("seeds", 1) * settings["epochs"] + tuning
    return Cost(START_SECONDS + conditions * rules * epochs * settings["duration"] * SECONDS_A_SIMULATED_MS)
