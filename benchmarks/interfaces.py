"""Times each feature through each interface that has it, on a small input and a large one.

A command is timed as a whole process. A Python call is timed in a process that has made it once before.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.datasets import make_classification
from workloads import timed, write_images, write_study

import spikemake
from spikemake.plan.config import PIPELINE
from spikemake.training.model_file import save_model
from spikemake.training.predictor import make_predictor

SPIKEMAKE = [sys.executable, "-m", "spikemake"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", str(PIPELINE / "Snakefile"), "--cores", "2"]

Timings = Iterator[tuple[str, float]]


def command(*words: str) -> float:
    return timed(list(words))[0]


def call(function: Callable[[], object]) -> float:
    function()
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def planning(study: str) -> Timings:
    yield "`snakemake -n`", command(*SNAKEMAKE, "-n", "--config", f"study={study}")
    yield "`spikemake run -n`", command(*SPIKEMAKE, "run", "-n", f"study={study}")


def study(images: int) -> Timings:
    write_study(images, threads=2)
    interfaces = {
        "snakemake": [*SNAKEMAKE, "--config"],
        "spikemake run": [*SPIKEMAKE, "run"],
        "spikemake run --serial": [*SPIKEMAKE, "run", "--serial"],
    }
    for number, (name, words) in enumerate(interfaces.items()):
        places = [f"store=store{number}", f"results=results{number}", "--configfile", "bench.yaml"]
        yield f"`{name}`", command(*words, *places)
        yield "... with nothing to do", command(*words, *places)
    yield "`spikemake report` after that", command(*SPIKEMAKE, "report", *places)


def stored_model(name: str, task: str, width: int, size: int | None) -> torch.nn.Module:
    """Untrained, since weights do not affect the time."""
    view = {"size": size, "stretch": bool(size), "white": None, "mean": [128.0] * 3, "std": [64.0] * 3}
    architecture = {"model": name, "task": task, "width": width, "T": 4}
    model = make_predictor(architecture, preprocessing=view, classes=list("abcd"))
    save_model(model, Path("model.safetensors"))
    return spikemake.load_model("model.safetensors")


def predictions(model: torch.nn.Module, count: int, side: int) -> Timings:
    write_images(Path("new"), count, side)
    files = sorted(Path("new/images").iterdir())

    def images() -> Iterator[np.ndarray]:
        return (cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files)

    yield (
        "`spikemake predict`",
        command(*SPIKEMAKE, "predict", "model.safetensors", "new/images", "--out", "out"),
    )
    yield "`predict_all`", call(lambda: list(model.predict_all(images())))


def labels(count: int) -> Timings:
    return predictions(stored_model("spiking_cnn", "classification", 32, 64), count, 64)


def masks(side: int) -> Timings:
    return predictions(stored_model("spiking_unet", "segmentation", 16, None), 1, side)


@torch.no_grad()
def inspection(side: int) -> Timings:
    network = spikemake.build_model("spiking_unet", 2, width=16, T=4).eval()
    images = torch.randn(1, 3, side, side)
    yield "a forward pass", call(lambda: network(images))
    yield "`measure_energy`", call(lambda: spikemake.measure_energy(network, images))
    yield "`step_by_step`, and a pass", call(lambda: spikemake.step_by_step(network)(images))


def table(rows: int) -> Timings:
    features, classes = make_classification(rows, 8, n_informative=5, n_classes=3, random_state=0)
    header = ",".join([*"abcdefgh", "kind"])
    np.savetxt("table.csv", np.c_[features, classes], "%g", ",", header=header, comments="")
    classifier = spikemake.MPSLRClassifier()
    yield "`spikemake train`", command(*SPIKEMAKE, "train", "table.csv", "--label", "kind", "--out", "run")
    yield (
        "`spikemake predict`",
        command(*SPIKEMAKE, "predict", "run/model.safetensors", "table.csv", "--out", "out"),
    )
    yield "`MPSLRClassifier.fit`", call(lambda: classifier.fit(features, classes))
    yield "`MPSLRClassifier.predict`", call(lambda: classifier.predict(features))


FEATURES: dict[Callable[..., Timings], tuple[str, tuple]] = {
    planning: ("Planning `demo`, or `laptop`", ("demo", "laptop")),
    study: ("A study of 30 images, or 300", (30, 300)),
    labels: ("Labels for 1 image, or 5,000", (1, 5000)),
    masks: ("A mask of 128 px, or 2,048", (128, 2048)),
    inspection: ("A network at 64 px, or 512", (64, 512)),
    table: ("A table of 150 rows, or 1,500", (150, 1500)),
}


def main(names: list[str]) -> None:
    print("| Feature | Interface | Small, s | Large, s |\n|---|---|---|---|")
    for feature, (title, sizes) in FEATURES.items():
        if names and feature.__name__ not in names:
            continue
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                columns.append(list(feature(size)))
        for row, ((interface, small), (_, large)) in enumerate(zip(*columns, strict=True)):
            print(f"| {'' if row else title} | {interface} | {small:.3g} | {large:.3g} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
