"""The train stage."""

import sys
from pathlib import Path

import torch

from spikemake.disk import read_json, write_json
from spikemake.plan.job import Job
from spikemake.training.machine import describe_machine
from spikemake.training.model_file import save_model
from spikemake.training.predictor import Classifier
from spikemake.training.set_up import set_up
from spikemake.training.temperature import fit_temperature


def run(job: Job, out: Path) -> None:
    search = read_json(job.inputs["search"] / "search.json") if "search" in job.inputs else None
    trainer = set_up(job, search["winner"] if search else {})
    progress = trainer.fit(job.scratch, job.options["checkpoint_seconds"])
    model, data = trainer.model, trainer.batches.data

    rates = progress.history[progress.best_epoch - 1]["firing_rates"]
    silent = [layer for layer, rate in rates.items() if rate == 0]
    if silent:
        print(
            f"{job.label}: {', '.join(silent)} never fired. Lower `threshold` or raise `T`.", file=sys.stderr
        )
    if isinstance(model, Classifier):
        logits = torch.stack(list(model.eval().logits(map(data.image, trainer.validation)))).flatten(1).cpu()
        labels = torch.tensor([data.target(sample).item() for sample in trainer.validation])
        model.temperature = fit_temperature(logits, labels)
    save_model(model, out / "model.safetensors")
    record = {
        "training": trainer.settings.model_dump(),
        "search": search,
        "history": progress.history,
        "best_epoch": progress.best_epoch,
        "steps": progress.step,
        "train_seconds": progress.seconds,
        "silent_layers": silent,
        "parameters": sum(weight.numel() for weight in model.parameters()),
    }
    write_json(out / "training.json", record | describe_machine(trainer.device))
