"""From a job's settings and inputs to a trainer that is ready to start."""

from typing import Any

import numpy as np
import torch

from spikemake.data.batches import Batches
from spikemake.data.prepared import Prepared
from spikemake.data.spacing import evenly_spaced
from spikemake.disk import read_json
from spikemake.plan.job import Job
from spikemake.plan.settings import TrainSettings
from spikemake.spikes.encoders import encoder_of
from spikemake.training.activity import Activity
from spikemake.training.distillation import Distillation
from spikemake.training.loop import Trainer
from spikemake.training.machine import claim_device
from spikemake.training.penalty import Penalty
from spikemake.training.predictor import make_predictor
from spikemake.training.pretrained import calibration_images, start_from_pretrained


def set_up(job: Job, chosen: dict[str, Any]) -> Trainer:
    """`chosen` holds the values that a search found for some of the job's settings."""
    architecture, training = (
        {key: chosen.get(key, value) for key, value in job.settings[group].items()}
        for group in ("architecture", "training")
    )
    device = claim_device(job.options["device"], job.threads)
    settings = TrainSettings(**training)
    data = Prepared(job.inputs["data"])
    split = read_json(job.inputs["split"] / "split.json")
    preprocessing = read_json(job.inputs["encoding"] / "preprocessing.json")
    batches = Batches(data, split["pools"], settings, fill=preprocessing["mean"])

    torch.manual_seed(settings.seed)
    architecture["task"], legend = data.description["task"], data.description["legend"]
    model = make_predictor(architecture, preprocessing=preprocessing, classes=data.classes, legend=legend)
    if (draws := job.inputs["encoding"] / "draws.npy").exists() and (spike_encoder := encoder_of(model)):
        spike_encoder.draws.copy_(torch.from_numpy(np.load(draws)))
    model.to(device)
    penalties: dict[Penalty, float] = {}
    if settings.energy_weight:
        penalties[Activity(model)] = settings.energy_weight
    if "weights" in job.inputs:
        encoder = model.network.get_submodule("encoder")
        teacher = start_from_pretrained(
            encoder, job.inputs["weights"], calibration_images(model, batches), settings.energy_weight
        )
        if settings.distil:
            penalties[Distillation(encoder, teacher)] = settings.distil
    validation = evenly_spaced(split["val"], settings.val_limit)
    return Trainer(model, batches, validation, split["class_weights"], penalties, job.label)
