"""The encode stage: fix how pixels become a network's input, without a look at validation or test images.

Most networks learn their own spike code, and need only each channel's mean and spread. One with a random encoder
also gets that encoder's draws: a byte for each pixel and step, which with the images fix every validation and
test spike. The spikes themselves would take a bit for each pixel, step and image.
"""

from pathlib import Path

import numpy as np

from spikemake.data.prepared import Prepared
from spikemake.data.tasks import void_of
from spikemake.disk import read_json, write_json
from spikemake.draws import WHITE, table_shape
from spikemake.plan.job import Job

MOST_IMAGES = 500
MOST_PIXELS_AN_IMAGE = 10_000
SIGNED = {"mean": [127.5] * 3, "std": [127.5] * 3}


def run(job: Job, out: Path) -> None:
    data = Prepared(job.inputs["data"])
    train = read_json(job.inputs["split"] / "split.json")["train"]
    scaling = SIGNED if job.settings["signed"] else _statistics(data, train)
    write_json(out / "preprocessing.json", data.description["view"] | scaling)
    if "steps" in job.settings:
        rng = np.random.default_rng(job.settings["spike_seed"])
        table = rng.integers(WHITE, size=table_shape(job.settings["steps"]), dtype=np.uint8)
        np.save(out / "draws.npy", table)


def _statistics(data: Prepared, train: list[int]) -> dict[str, list[float]]:
    samples = []
    for sample in _thin(np.array(train), MOST_IMAGES):
        image, target = data.image(sample), data.target(sample)
        pixels = image[np.broadcast_to(target != void_of(target), image.shape[:2])]
        samples.append(_thin(pixels, MOST_PIXELS_AN_IMAGE))
    pixels = np.concatenate(samples)
    return {"mean": pixels.mean(axis=0).tolist(), "std": np.maximum(pixels.std(axis=0), 1).tolist()}


def _thin(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: len(rows) // most + 1].copy()
