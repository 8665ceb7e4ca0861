"""ResNets that start from a ReLU network's weights. Random ones stand in for ImageNet's."""

import pytest
import torch
import torchvision
from safetensors.torch import load_file, save_file
from studies import plan, run_here, tiny_config
from torch import nn

from spikemake import build_model, measure_energy
from spikemake.disk import read_json
from spikemake.errors import UserError
from spikemake.spikes.calibration import Code, calibrate, cheapest_code
from spikemake.spikes.count import CountNeurons
from spikemake.training.pretrained import start_from_pretrained


def reference_resnet(backbone="resnet18"):
    """Its batch norms have seen some images, so that activations keep their size from layer to layer."""
    torch.manual_seed(0)
    reference = getattr(torchvision.models, backbone)()
    features = nn.Sequential(*list(reference.children())[:-2])
    for module in features.modules():
        module.momentum = 1
    with torch.no_grad():
        features(torch.randn(4, 3, 64, 64))
    return reference.state_dict(), features.eval()


def encoder_with(weights, model, **settings):
    encoder = build_model(model, 2, **settings).encoder.eval()
    encoder.load_pretrained(weights)
    return encoder


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_the_twins_encoder_is_torchvisions_even_in_training(backbone):
    weights, features = reference_resnet(backbone)
    encoder, images = encoder_with(weights, "relu_resnet", backbone=backbone), torch.randn(2, 3, 40, 40)
    with torch.no_grad():
        for training in (False, True):
            ours = encoder.train(training)(images)[-1]
            torch.testing.assert_close(ours, features(images), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_fan_outs_add_up_to_the_encoders_operations(backbone):
    encoder, sizes = build_model("relu_resnet", 2, backbone=backbone).encoder.eval(), {}
    for population in encoder.populations():
        population.outlet.register_forward_hook(
            lambda outlet, _, output: sizes.update({outlet: output.numel()})
        )
    macs = sum(layer.macs for layer in measure_energy(encoder, torch.randn(1, 3, 64, 64)).synapses[1:])
    assert sum(p.fan_out() * sizes[p.outlet] for p in encoder.populations()) == macs


def test_a_code_finds_the_grid_that_values_lie_on_and_spends_no_spikes_on_their_floor():
    grids = torch.tensor([1.0, 2.0, 5.0])
    levels = torch.randint(5, (4, 3, 8, 8), generator=torch.Generator().manual_seed(0))
    values = (levels + 2) * grids[:, None, None]
    threshold, offset, baseline = (part[:, None, None] for part in cheapest_code(values, 4, 0.01 * grids**2))
    counts = CountNeurons(4)((values - offset) / threshold)
    assert torch.equal(counts, levels.float())
    torch.testing.assert_close(baseline + threshold * counts, values, rtol=0.1, atol=0)


def test_folding_a_code_changes_nothing_but_the_rounding(monkeypatch):
    """With neurons that are linear, and a baseline equal to the offset, the code must cancel out exactly."""
    weights, _ = reference_resnet()
    original, encoder = encoder_with(weights, "relu_resnet"), encoder_with(weights, "spiking_resnet")

    def code(values, *_):
        return Code(*(torch.full((values.shape[1],), part) for part in (0.5, 0.2, 0.2)))

    monkeypatch.setattr("spikemake.spikes.calibration.cheapest_code", code)
    calibrate(encoder, original, torch.randn(2, 3, 32, 32), 0)
    for module in (*encoder.modules(), *original.modules()):
        if isinstance(module, CountNeurons | nn.ReLU):
            module.forward = lambda potential: potential
    images = torch.randn(1, 3, 160, 160)
    with torch.no_grad():  # in the middle, since padding stands for the baseline and no longer for 0
        ours, theirs = (network(images)[1][..., 8:12, 8:12] for network in (encoder, original))
    torch.testing.assert_close(0.2 + 0.5 * ours, theirs, rtol=1e-3, atol=1e-2)


def test_calibrated_counts_approach_the_relus_as_T_grows_and_thin_out_at_a_price():
    weights, features = reference_resnet()
    images = torch.randn(4, 3, 64, 64)

    def calibrated(T, price):
        encoder = encoder_with(weights, "spiking_resnet", T=T)
        calibrate(encoder, encoder_with(weights, "relu_resnet"), images, price)
        with torch.no_grad():
            ours, theirs = (x.transpose(0, 1).flatten(1) for x in (encoder(images)[-1], features(images)))
        return torch.cosine_similarity(ours, theirs).mean(), measure_energy(encoder, images[:1]).energy_mj

    (coarse, _), (fine, free), (_, dear) = calibrated(4, 0), calibrated(128, 0), calibrated(128, 1)
    assert coarse < fine > 0.99
    assert dear < free / 2


def test_a_study_fine_tunes_a_local_file_and_keeps_its_statistics(tmp_path):
    weights, _ = reference_resnet()
    save_file(weights, tmp_path / "imagenet.safetensors")
    settings = {"model": "spiking_resnet", "pretrained": str(tmp_path / "imagenet.safetensors"), "T": 4}
    run = run_here(plan(tiny_config(tmp_path, settings=settings | {"distil": 5, "energy_weight": 1}))).runs[0]
    trained = load_file(run.train.folder / "model.safetensors")
    assert torch.equal(trained["encoder.stem.synapses.norm.running_var"], weights["bn1.running_var"])
    assert 0 < (trained["encoder.stem.synapses.conv.weight"] - weights["conv1.weight"]).abs().max() < 0.01
    assert trained["head.context.readout.conv.weight"].any()
    assert read_json(run.evaluate.folder / "evaluation.json")["stepwise"]["agreement"] > 0.999


def test_weights_of_another_backbone_are_refused_by_name(tmp_path):
    save_file(reference_resnet()[0], tmp_path / "small.safetensors")
    encoder = build_model("spiking_resnet", 2, backbone="resnet50").encoder
    with pytest.raises(UserError, match=r"small\.safetensors does not hold the weights of this `backbone`"):
        start_from_pretrained(encoder, tmp_path / "small.safetensors", torch.randn(2, 3, 32, 32), 0)
