"""The evaluate stage: score the test set at native size, count operations, and save what figures need."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from spikemake.data.batches import Batches
from spikemake.data.prepared import Prepared
from spikemake.disk import read_json, write_json
from spikemake.evaluation.against_steps import against_steps
from spikemake.evaluation.leak import leak
from spikemake.evaluation.metrics import Scorer
from spikemake.evaluation.operations import count_operations
from spikemake.evaluation.samples import augmentations, sample_predictions
from spikemake.evaluation.spike_pictures import first_layer_spikes, spike_trains
from spikemake.evaluation.stepwise import compare_stepwise
from spikemake.evaluation.trace import trace_layers
from spikemake.plan.job import Job
from spikemake.plan.settings import TrainSettings
from spikemake.spikes.encoders import encoder_of
from spikemake.training.machine import claim_device
from spikemake.training.model_file import load_model
from spikemake.training.predictor import enlarged, most_likely


def run(job: Job, out: Path) -> None:
    device = claim_device(job.options["device"], job.threads)
    torch.backends.cudnn.allow_tf32 = False  # scores should not depend on the card
    model = load_model(job.inputs["model"] / "model.safetensors", trust=job.settings["own_classes"])
    model.to(device)
    data = Prepared(job.inputs["data"])
    split = read_json(job.inputs["split"] / "split.json")
    test = split["test"]

    groups = data.description["groups"]
    scorer = Scorer(len(data.classes))
    for sample, logits in zip(test, model.logits(map(data.image, test)), strict=True):
        truth = data.native_target(sample)
        margin = enlarged(logits[1] - logits[0], truth.shape).cpu().numpy() if len(logits) == 2 else None
        scorer.add(truth, most_likely(logits, truth.shape), margin, groups[sample])
    energy = count_operations(model.network, (model.passes(data.image(sample)) for sample in test))

    evaluation = {
        **scorer.results(commonest_class=int(np.argmax(split["class_counts"]["train"]))),
        "operations": asdict(energy),
        "layers": trace_layers(model, data.image(test[0])),
        "stepwise": compare_stepwise(model, data, test),
        "against_steps": against_steps(model, data, test),
        "leak": leak(scorer.images, {groups[sample] for sample in split["train"]}),
        "data": {
            "task": data.description["task"],
            "classes": data.classes,
            "notes": data.description["notes"],
            "images": {side: len(split[side]) for side in ("train", "val", "test")},
            "class_counts": split["class_counts"] | {"balanced": split["balanced_counts"]},
        },
    }
    write_json(out / "evaluation.json", evaluation)
    pictures = {
        **sample_predictions(model, data, test),
        **first_layer_spikes(model, data.image(test[0])),
    }
    if encoder := encoder_of(model):  # the leaf paper's figures
        training = TrainSettings(**read_json(job.inputs["model"] / "training.json")["training"])
        batches = Batches(data, split["pools"], training, model.preprocessing["mean"])
        pictures |= augmentations(batches, split["train"][0]) | spike_trains(
            model, encoder, data.image(test[0])
        )
    np.savez_compressed(out / "samples.npz", allow_pickle=False, **pictures)
