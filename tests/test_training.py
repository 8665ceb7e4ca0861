import json
import shutil
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from studies import plan, run_here, tiny_config

from spikemake import load_model
from spikemake.data.prepared import Prepared
from spikemake.data.readers import shapes
from spikemake.disk import read_json
from spikemake.errors import UserError
from spikemake.plan.runner import run_job
from spikemake.training import checkpoint, loop
from spikemake.training.losses import pixel_loss
from spikemake.training.optimizers import Muon
from spikemake.training.predictor import Segmenter, make_predictor

SETTINGS = {"model": "sfcnn", "epochs": 3, "samples_per_epoch": 12, "checkpoint_seconds": 0, "device": "cpu"}
SETTINGS |= {"rotation": 20, "jitter": 0.1, "lr": 0.02}
PREPROCESSING = {"mean": [128.0] * 3, "std": [60.0] * 3, "size": None, "stretch": False}


def trained(folder, until="train", **settings):
    return run_here(plan(tiny_config(folder, settings=SETTINGS | settings)), until).runs[0]


def weights(run):
    return load_file(run.train.folder / "model.safetensors")


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("reference"), until="evaluate")


def interrupt(folder, monkeypatch, at_step):
    def step(trainer, *batch, original=loop.Trainer._step):
        if trainer.progress.step == at_step:
            raise KeyboardInterrupt
        original(trainer, *batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "_step", step)
        trained(folder)
    return next(folder.glob("store/scratch/*/checkpoint.pt"))


@pytest.mark.parametrize("damage", [None, "cut", "flipped"])
def test_a_run_resumes_mid_epoch_to_the_same_weights(tmp_path, monkeypatch, capsys, reference, damage):
    latest = interrupt(tmp_path, monkeypatch, at_step=5)
    content = bytearray(latest.read_bytes())
    if damage == "cut":
        del content[1000:]
    elif damage == "flipped":
        content[len(content) // 2 : len(content) // 2 + 400] = bytes([7] * 400)
    latest.write_bytes(content)
    resumed = trained(tmp_path)
    assert f"resuming at step {4 if damage else 5}" in capsys.readouterr().err
    assert same(weights(resumed), weights(reference))
    assert (
        read_json(resumed.train.folder / "training.json")["history"]
        == read_json(reference.train.folder / "training.json")["history"]
    )
    assert not resumed.train.scratch.exists()


def test_muon_resumes_to_the_same_weights(tmp_path, monkeypatch, reference):
    monkeypatch.setitem(SETTINGS, "optimizer", "muon")
    interrupt(tmp_path, monkeypatch, at_step=5)
    resumed = weights(trained(tmp_path))
    assert same(resumed, weights(trained(tmp_path / "steady")))
    assert not same(resumed, weights(reference))


@pytest.mark.parametrize("shape", [(8, 5, 3, 3), (40, 6, 1, 1)])
def test_muon_steps_along_the_orthogonalised_gradient(shape):
    torch.manual_seed(0)
    kernel, bias = torch.zeros(shape, requires_grad=True), torch.zeros(3, requires_grad=True)
    gradient = torch.randn(shape)
    kernel.grad, bias.grad = gradient.clone(), torch.tensor([2.0, -3, 4])
    Muon([kernel, bias], lr=0.1).step()
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    stretches = (
        left.T @ -kernel.detach().flatten(1) @ right.T / (0.02 * max(gradient.flatten(1).shape) ** 0.5)
    )
    torch.testing.assert_close(stretches, torch.eye(len(stretches)), atol=0.35, rtol=0)
    assert bias.tolist() == pytest.approx([-0.1, 0.1, -0.1])


def test_a_full_disk_costs_no_checkpoint(tmp_path, monkeypatch, reference):
    interrupt(tmp_path, monkeypatch, at_step=5)
    planned = plan(tiny_config(tmp_path, settings=SETTINGS))

    def no_space(state, file):
        file.write(b"half a checkpoint")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", no_space)
        assert not run_job(planned.runs[0].train)
    assert "No space left" in planned.failures()[0]
    assert checkpoint.load_checkpoint(planned.runs[0].train.scratch)["progress"]["step"] == 5
    assert same(weights(trained(tmp_path)), weights(reference))


def test_the_seed_matters_and_the_test_set_does_not(tmp_path, monkeypatch, reference):
    assert not same(weights(trained(tmp_path / "seed", seed=1)), weights(reference))
    draw = shapes.draw
    monkeypatch.setattr(shapes, "draw", lambda seed: draw(seed + 1000 * (seed >= shapes.TRAINING_IMAGES)))
    assert same(weights(trained(tmp_path / "other test set")), weights(reference))


def test_the_best_validation_epoch_is_kept(tmp_path, monkeypatch):
    scores, seen = iter([0.2, 0.9, 0.4]), []

    def validate(trainer):
        seen.append({name: weight.clone() for name, weight in trainer.model.network.state_dict().items()})
        return {"val_score": next(scores)}

    monkeypatch.setattr(loop.Trainer, "_validate", validate)
    kept = weights(trained(tmp_path))
    assert [same(kept, epoch) for epoch in seen] == [False, True, False]


def test_patience_counts_from_the_last_better_epoch(tmp_path, monkeypatch):
    scores = iter([0.2, 0.1, 0.5, 0.5, 0.4, 0.9])
    monkeypatch.setattr(loop.Trainer, "_validate", lambda trainer: {"val_score": next(scores)})
    record = read_json(
        trained(tmp_path, epochs=9, patience=2, optimizer="sgd").train.folder / "training.json"
    )
    assert (len(record["history"]), record["steps"]) == (5, 15)


def test_label_smoothing_is_torchs():
    logits, labels = torch.randn(6, 4), torch.tensor([0, 1, 2, 3, 0, 1], dtype=torch.int16)
    expected = torch.nn.functional.cross_entropy(logits, labels.long(), label_smoothing=0.2)
    assert pixel_loss("ce", logits, labels[:, None, None], torch.ones(4), 0.2) == pytest.approx(expected)


def test_history_has_each_layers_rate_and_the_schedule(reference):
    history = read_json(reference.train.folder / "training.json")["history"]
    assert all(
        len(epoch["firing_rates"]) == 5 and 0 < min(epoch["firing_rates"].values()) < 1 for epoch in history
    )
    assert [epoch["lr"] for epoch in history] == pytest.approx(
        [0.01 * (1 + np.cos(np.pi * step / 9)) for step in (2, 5, 8)]
    )


def test_a_diverging_run_stops_with_its_cause(tmp_path):
    with pytest.raises(AssertionError, match=r"The loss is (nan|inf) at step \d+ of 9: .*Lower `lr`"):
        trained(tmp_path, model="unet", norm="none", lr=1e30)


def test_a_layer_that_never_fires_is_reported(tmp_path, capsys):
    run = trained(tmp_path, threshold=1e9, epochs=1)
    silent = read_json(run.train.folder / "training.json")["silent_layers"]
    assert "encoder.0.neurons" in silent
    assert "never fired" in capsys.readouterr().err


def test_an_energy_weight_makes_a_network_sparser(tmp_path):
    def rate(weight):
        run = trained(tmp_path, model="spiking_unet", energy_weight=weight, lr=0.05)
        return np.mean(
            list(read_json(run.train.folder / "training.json")["history"][-1]["firing_rates"].values())
        )

    assert rate(10) < 0.7 * rate(0)


def test_a_model_file_predicts_on_its_own_what_evaluation_scored(tmp_path, reference):
    model = load_model(shutil.copy(reference.train.folder / "model.safetensors", tmp_path))
    names = Prepared(reference.train.inputs["data"]).description["names"]
    confusion = np.zeros((4, 4), int)
    for sample in read_json(reference.train.inputs["split"] / "split.json")["test"]:
        image, mask = shapes.draw(int(names[sample][-3:]))
        np.add.at(confusion, (mask, model.predict(image)), 1)
    assert confusion.tolist() == read_json(reference.evaluate.folder / "evaluation.json")["confusion"]
    assert model.classes == ["background", "disc", "box", "line"]


def test_a_stream_of_images_gets_the_answers_of_each_alone():
    torch.manual_seed(0)
    architecture = {"model": "relu_cnn", "task": "classification", "width": 4}
    model = make_predictor(architecture, preprocessing=PREPROCESSING, classes=list("abc")).eval()
    images = [shapes.draw(seed)[0][: 64 if seed % 35 else 40] for seed in range(40)]
    answers = list(model.predict_all(iter(images)))
    assert len(set(answers)) == 40
    assert answers[::13] == [model.predict(image) for image in images[::13]]


def test_other_files_are_refused_as_models(tmp_path):
    (tmp_path / "junk").write_text("not a model")
    save_file({"w": torch.zeros(1)}, tmp_path / "plain")
    save_file({"w": torch.zeros(1)}, tmp_path / "newer", {"format_version": json.dumps(99)})
    for name, message in {
        "junk": "not a whole",
        "plain": "not a whole",
        "newer": "Upgrade",
        "gone": "no model",
    }.items():
        with pytest.raises(UserError, match=message):
            load_model(tmp_path / name)


OWN_CLASSES = """
from spikingjelly.activation_based import neuron, surrogate
from torch import nn

class Neuron(neuron.LIFNode): ...
class Surrogate(surrogate.PiecewiseQuadratic): ...

class Net(nn.Sequential):
    def __init__(self, num_classes, width):
        super().__init__(nn.Conv2d(3, width, 1), neuron.IFNode(v_threshold=0.1), nn.Conv2d(width, num_classes, 1))
"""


@pytest.mark.parametrize(
    "own", [{"neuron": "my_lab.Neuron", "surrogate": "my_lab.Surrogate"}, {"model": "my_lab.Net"}]
)
def test_a_users_classes_train_are_counted_and_need_trust(tmp_path, monkeypatch, own):
    (tmp_path / "my_lab.py").write_text(OWN_CLASSES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_lab", raising=False)
    run = trained(tmp_path, until="evaluate", epochs=1, **own)
    assert all(
        layer["spikes"] > 0
        for layer in read_json(run.evaluate.folder / "evaluation.json")["operations"]["neurons"]
    )
    assert read_json(run.train.folder / "training.json")["history"][0]["firing_rates"]
    with pytest.raises(UserError, match=r"would import my_lab\."):
        load_model(run.train.folder / "model.safetensors")
    model, image = (
        load_model(run.train.folder / "model.safetensors", trust=own.values()),
        torch.randn(1, 3, 32, 32),
    )
    assert torch.equal(model(image), model(image))


@pytest.mark.parametrize("name", ["sfcnn", "relu_unet"])
def test_tiles_join_without_seams(monkeypatch, name):
    torch.manual_seed(0)
    architecture = {"model": name, "task": "segmentation", "width": 2, "T": 2}
    model = make_predictor(architecture, preprocessing=PREPROCESSING, classes=["a", "b"]).eval()
    image = np.random.default_rng(0).integers(0, 256, (40, 701, 3), np.uint8)
    whole = next(model.logits([image]))
    monkeypatch.setattr(Segmenter, "TILE", 128)
    assert len(list(model.passes(image))) == 6
    torch.testing.assert_close(next(model.logits([image])), whole)


def test_a_label_does_not_depend_on_the_batch_or_the_order():
    torch.manual_seed(0)
    architecture = {"model": "spiking_cnn", "task": "classification", "width": 8}
    model = make_predictor(architecture, preprocessing=PREPROCESSING, classes=["a", "b"])
    images = [shapes.draw(seed)[0] for seed in range(40)]
    for _ in range(30):
        model(model.normalise(torch.tensor(np.stack(images[:4]))))
    together = torch.stack(list(model.eval().logits(images)))
    assert together.std(0).min() > 0
    assert torch.equal(torch.stack(list(model.logits(images[::-1]))).flip(0), together)
    assert torch.equal(next(model.logits([images[17]])), together[17])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", ["sfcnn", "unet", "spiking_unet"])
def test_training_on_a_gpu_learns(tmp_path, model):
    settings = {
        "model": model,
        "device": "cuda",
        "width": 8,
        "limit": None,
        "samples_per_epoch": 400,
        "lr": 0.01,
    }
    evaluation = read_json(trained(tmp_path, "evaluate", **settings).evaluate.folder / "evaluation.json")
    assert evaluation["scores"]["miou"] > evaluation["baseline"]["miou"] + 0.1
