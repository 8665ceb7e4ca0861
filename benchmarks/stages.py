"""Times each stage as users meet it, on generated images at a usual size and at ten times that."""

import argparse
import os
import shlex
import tempfile
import time
from collections import defaultdict

from workloads import timed, write_study

from spikemake.data.batches import Batches
from spikemake.data.prepared import Prepared
from spikemake.disk import read_json
from spikemake.plan.config import load_config
from spikemake.plan.job import Job
from spikemake.plan.launch import Launcher
from spikemake.plan.settings import TrainSettings
from spikemake.plan.study import REPORTING, Plan


def loading_seconds(train: Job) -> float:
    samples = read_json(train.inputs["split"] / "split.json")["pools"]
    batches = Batches(
        Prepared(train.inputs["data"]), samples, TrainSettings(**train.settings["training"]), (0, 0, 0)
    )
    start = time.perf_counter()
    for step in range(batches.steps_per_epoch):
        batches.at(step)
    return time.perf_counter() - start


def time_study(images: int, threads: int) -> dict[str, str]:
    plan = Plan(load_config(write_study(images, threads)))
    launcher = Launcher(plan)
    launcher.start(exclusive=False)
    seconds: dict[str, float] = defaultdict(float)
    memory: dict[str, float] = defaultdict(float)
    for job in plan.pending:
        stage = "report" if job.stage in REPORTING else job.stage
        took, peak = timed([*shlex.split(launcher.command(job)), "--threads", str(threads)])
        seconds[stage], memory[stage] = seconds[stage] + took, max(memory[stage], peak)
    rows = {stage: f"{seconds[stage]:.1f} s, {memory[stage]:.0f} MB" for stage in seconds}

    train = plan.runs[0].train
    epoch = read_json(train.folder / "training.json")["train_seconds"]
    rows["... its epoch"] = f"{epoch:.1f} s"
    rows["... loading and augmenting"] = f"{loading_seconds(train) / epoch:.1%} of the epoch"
    rows["... start-up and exit"] = f"{seconds['train'] - epoch:.1f} s"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=150, help="the usual size")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    sizes = (arguments.images, 10 * arguments.images)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        time_study(16, arguments.threads)  # compiles the kernels
        columns = [time_study(images, arguments.threads) for images in sizes]
    print(f"| Stage | {' | '.join(f'{images:,} images' for images in sizes)} |\n|---|---|---|")
    for stage in columns[0]:
        print(f"| {stage} | {' | '.join(column[stage] for column in columns)} |")


if __name__ == "__main__":
    main()
