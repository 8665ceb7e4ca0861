import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from spikingjelly.activation_based import neuron
from spikingjelly.activation_based.op_counter import DispatchCounterMode, SynOpCounter
from torch import nn

from spikemake import build_model, measure_energy, step_by_step
from spikemake.spikes.count import CountNeurons, Readout
from spikemake.spikes.layer import unfused
from spikemake.training.activity import Activity

NETWORKS = [
    ("spiking_unet", "segmentation"),
    ("spiking_cnn", "classification"),
    ("spiking_resnet", "segmentation"),
    ("spiking_resnet", "classification"),
]


def active(name, task, images, T=3):
    """A network whose batch norms have seen `images`, so that all its layers fire."""
    torch.manual_seed(0)
    model = build_model(name, 3, task, width=4, T=T).double()
    for module in model.modules():
        module.momentum = 1
        if isinstance(module, Readout):
            module.conv.reset_parameters()  # some start at 0
    with torch.no_grad(), unfused():
        model(images)
    return model.eval()


@given(st.integers(0, 999), st.integers(1, 8))
def test_counts_are_those_of_spikingjellys_if_neuron(seed, steps):
    potential = 3 * torch.randn(50, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    potential[:3] = torch.tensor([0.5, 1.5, 2.5])  # ties
    currents = torch.zeros(steps, 50, dtype=torch.float64)
    currents[0] = potential + 0.5
    spikes = neuron.IFNode(v_reset=None, step_mode="m")(currents)
    counts = CountNeurons(steps)(potential.requires_grad_())
    assert torch.equal(counts, spikes.sum(0))
    counts.sum().backward()
    assert torch.equal(potential.grad.bool(), (potential > 0) & (potential < steps))


@pytest.mark.parametrize(("name", "task"), NETWORKS)
def test_binary_spikes_give_the_same_predictions_and_operations(name, task):
    images = torch.randn(2, 3, 45, 38, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    counted = active(name, task, images)
    stepped = step_by_step(counted)
    received = []
    for module in stepped.modules():
        if isinstance(module, nn.Conv2d):
            module.register_forward_pre_hook(
                lambda module, inputs: received.append(inputs[0].unique().tolist())
            )
    oracle = SynOpCounter()
    with torch.no_grad(), DispatchCounterMode([oracle]):
        logits = stepped(images)
    assert all(values == [0, 1] for values in received[1:])
    assert logits.shape == ((2, 3, 45, 38) if task == "segmentation" else (2, 3))
    torch.testing.assert_close(logits, counted(images))

    fast, slow = measure_energy(counted, images), measure_energy(stepped, images)
    assert [layer.events for layer in fast.synapses] == [layer.events for layer in slow.synapses]
    assert fast.energy_mj == slow.energy_mj
    assert fast.latency_steps == 3 * len(fast.neurons)
    assert [layer.spike_input for layer in fast.synapses] == [False] + [True] * (len(fast.synapses) - 1)
    # SpikingJelly takes a kernel of ones, which an untrained identity shortcut is, for spikes as well.
    assert 2 * sum(layer.events for layer in fast.synapses[1:]) == oracle.get_total()


@pytest.mark.parametrize(("name", "task"), NETWORKS)
def test_a_twin_has_the_same_weights_and_no_spikes(name, task):
    spiking, twin = (
        build_model(model, 3, task, width=4) for model in (name, name.replace("spiking", "relu"))
    )
    twin.load_state_dict(spiking.state_dict())
    energy = measure_energy(twin, torch.randn(1, 3, 32, 32))
    assert not energy.neurons
    assert energy.energy_mj == pytest.approx(measure_energy(spiking, torch.randn(1, 3, 32, 32)).ann_energy_mj)


def test_the_energy_term_is_the_counted_share_of_operations():
    images = torch.randn(1, 3, 128, 128, dtype=torch.float64)
    model = active("spiking_unet", "segmentation", images)
    activity = Activity(model)
    with activity.recording():
        model(images)
    layers = measure_energy(model, images).synapses[1:]
    counted = sum(layer.events for layer in layers) / sum(layer.macs for layer in layers)
    assert activity.value().item() == pytest.approx(counted, rel=0.05)  # it ignores the image's edge
    assert activity.value().requires_grad
