"""The prepare stage: decode, check and resize every sample once."""

import importlib
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from spikemake.data.catalogue import Catalogue, Sample
from spikemake.data.prepared import Packed, pack
from spikemake.data.spacing import evenly_spaced
from spikemake.data.tasks import TASKS, void_of
from spikemake.data.threads import map_ahead
from spikemake.data.view import VIEW_SETTINGS, network_view
from spikemake.disk import MOST_RAW_BYTES, write_json
from spikemake.errors import UserError
from spikemake.plan.job import Job


def run(job: Job, out: Path) -> None:
    reader = importlib.import_module(job.settings["reader"])
    catalogue: Catalogue = reader.read(**job.inputs, **job.settings["reader_options"])
    samples = _limit(catalogue.samples, job.settings["limit"])
    view = {key: job.settings[key] for key in VIEW_SETTINGS} | {"white": catalogue.white}

    convert = partial(_convert, catalogue=catalogue, view=view)
    compress = _size_of(convert(samples[0], False)[0]) * len(samples) > MOST_RAW_BYTES
    _check_space(out, _size_of(convert(samples[0], compress)[0]) * len(samples))

    index = np.zeros((len(samples), 3, 5), np.int64)
    class_counts = np.zeros((len(samples), len(catalogue.classes)), np.int32)
    converted = map_ahead(partial(convert, compress=compress), samples, job.threads)
    with (out / "pixels.bin").open("wb") as pixels:
        for row, (pictures, counts) in enumerate(
            tqdm(converted, job.label, len(samples), delay=5, mininterval=5)
        ):
            class_counts[row] = counts
            for slot, (data, *shape) in enumerate(pictures):
                index[row, slot] = pixels.tell(), len(data), *shape
                pixels.write(data)
    np.save(out / "index.npy", index)
    np.save(out / "class_counts.npy", class_counts)
    description = {
        "task": catalogue.task,
        "classes": catalogue.classes,
        "legend": catalogue.legend,
        "view": view,
        "notes": catalogue.notes + ["Official training images are stored as JPEG at quality 95."] * compress,
        "names": [sample.name for sample in samples],
        "sides": [sample.side for sample in samples],
        "groups": [sample.group or sample.name for sample in samples],
    }
    write_json(out / "dataset.json", description)


def _limit(samples: list[Sample], limit: int | None) -> list[Sample]:
    """At most `limit` samples a side."""
    kept = []
    for side in dict.fromkeys(sample.side for sample in samples):
        found = [sample for sample in samples if sample.side == side]
        kept += evenly_spaced(found, limit)
    if not any(sample.side in (None, "train") for sample in kept):
        raise UserError("The data set has no training images. Fetch or unpack all of it.")
    return kept


def _convert(
    sample: Sample, compress: bool, catalogue: Catalogue, view: dict[str, Any]
) -> tuple[list[Packed], np.ndarray]:
    task, classes = TASKS[catalogue.task], len(catalogue.classes)
    native_image, native_target = sample.load()
    image = network_view(native_image, view)
    target = task.fit(native_target, native_image, image, sample.name)
    if ((native_target >= classes) & (native_target != void_of(target))).any():
        raise UserError(
            f"{sample.name}: the mask has values past the last class, {classes - 1}. Fetch it again."
        )

    # What may be tested is kept without loss, and with its target at native size.
    may_be_tested = sample.side in (None, "test")
    image_codec = ".png" if may_be_tested else ".jpg"
    pictures = [
        pack(image, image_codec if compress else None),
        pack(target, task.target_codec if compress else None),
    ]
    if may_be_tested:
        pictures.append(pack(native_target, task.target_codec))
    return pictures, np.bincount(target.ravel(), minlength=classes)[:classes]


def _size_of(pictures: list[Packed]) -> int:
    return sum(len(picture.data) for picture in pictures)


def _check_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"Preparing needs about {needed / 1e9:.1f} GB, and the store's disk has {free / 1e9:.1f} GB free. "
            "Make room, or set `store` to a larger disk."
        )
