"""Counting what a network does, layer by layer, by watching it run.

Images go through one at a time, so that every leading dimension of a layer's input is time.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from spikemake.errors import UserError
from spikemake.evaluation.energy import Energy, NeuronCount, SynapseCount
from spikemake.evaluation.layer_kinds import (
    UNCOUNTED_FUNCTIONS,
    check_countable,
    is_leaky,
    is_neuron,
    is_synaptic,
)
from spikemake.models.own import reset_state
from spikemake.spikes.count import CountNeurons
from spikemake.spikes.layer import unfused


def measure_energy(model: nn.Module, images: Iterable[torch.Tensor], T: int | None = None) -> Energy:
    """Estimate the energy that `model` spends on an average one of `images`, in all three views.

    `images` is a batch [B, C, H, W], or any iterable of images [C, H, W] or of batches. `model` may be your own
    SpikingJelly network; give `T` if it leaves the time loop to its caller, and each image is then presented
    for T steps. A layer that cannot be counted is refused by name. The model's mode and weights are untouched,
    and its neurons are left reset.
    """
    parameter = next(model.parameters(), torch.zeros(0))
    batches = (torch.as_tensor(item).to(parameter) for item in images)
    singles = (image for batch in batches for image in (batch.split(1) if batch.ndim == 4 else [batch[None]]))
    return count_operations(model, ([image] for image in singles), T)


def count_operations(
    model: nn.Module, images: Iterable[Iterable[torch.Tensor]], steps: int | None = None
) -> Energy:
    """Each image comes as the tiles [1, C, H, W] in which the network takes it."""
    counter = _Counter(model)
    with torch.no_grad(), unfused(), _evaluating(model), counter.watching():
        for tiles in images:
            for tile in tiles:
                _present(model, tile, steps)
                counter.end_tile()
            counter.images += 1
    return counter.energy()


def _present(model: nn.Module, image: torch.Tensor, steps: int | None) -> None:
    reset_state(model)
    if steps is None:
        model(image)
    elif any(getattr(module, "step_mode", "s") == "m" for module in model.modules()):
        model(image.expand(steps, *image.shape))
    else:
        for _ in range(steps):
            model(image)
    reset_state(model)


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


class _Counter(TorchFunctionMode):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.modules = {name or type(module).__name__: module for name, module in model.named_modules()}
        self.neurons = {name for name, module in self.modules.items() if is_neuron(module, model)}
        check_countable(self.modules, self.neurons)
        self.images = self.tiles = 0
        self.sums: dict[str, Any] = defaultdict(Counter)  # in the order that layers first ran
        self.real_valued: set[str] = set()
        self.fed_by: dict[str, str | None] = {}
        self._running: list[str] = []
        # Of each layer's input, in the current tile.
        self._planes: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        self._ever_active: dict[str, torch.Tensor] = {}
        self._last_synapses: str | None = None
        self._has_fired = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name, module in self.modules.items():
                stack.enter_context(module.register_forward_pre_hook(partial(self._enter, name)))
                stack.enter_context(module.register_forward_hook(partial(self._leave, name)))
            stack.enter_context(self)
            yield

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        called = getattr(function, "__name__", "")
        if (
            called in UNCOUNTED_FUNCTIONS
            and self._running
            and not is_synaptic(self.modules[self._running[-1]])
        ):
            name = self._running[-1]
            raise UserError(
                f"Cannot count '{name}' ({type(self.modules[name]).__name__}): it calls {called}. "
                "Only convolution and linear modules, batch norm and spiking neurons have an energy model."
            )
        return function(*args, **(kwargs or {}))

    def _enter(self, name: str, module: nn.Module, inputs: Any) -> None:
        self._running.append(name)

    def _leave(self, name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        self._running.pop()
        if is_synaptic(module):
            self._see_synapses(name, module, inputs[0], output)
        elif name in self.neurons:
            steps = module.steps if isinstance(module, CountNeurons) else len(output)
            self.sums[name].update(
                updates=output[0].numel() * steps, steps=steps, spikes=_plane(output.abs()).sum().item()
            )
            self.fed_by.setdefault(name, self._last_synapses)
            self._has_fired = True

    def _see_synapses(self, name: str, module: Any, x: torch.Tensor, output: torch.Tensor) -> None:
        x = x.reshape(-1, *x.shape[-len(module.kernel_size) - 1 :]) if hasattr(module, "kernel_size") else x
        # Whole numbers above 1 are spike counts only downstream of neurons; before them they are pixels.
        if name not in self.real_valued:
            low, high = x.amin(), x.amax()
            whole = low >= 0 and (high <= 1 or self._has_fired) and not x.frac().sum()
            if not (whole and self.neurons):
                self.real_valued.add(name)
        active = torch.ne(x, 0, out=torch.empty_like(x))
        ever = active.amax(0, keepdim=True) if len(x) > 1 else active
        # Calls are added up, since a single-step network makes one for each step.
        for kind, activity in (("spike", x), ("non_zero", active)):
            self._planes[name][kind] = self._planes[name].get(kind, 0) + _plane(activity)
        self._ever_active[name] = ever.maximum(self._ever_active[name]) if name in self._ever_active else ever
        self.sums[name].update(all_outputs=output.numel(), passes=len(x))
        self._last_synapses = name

    def end_tile(self) -> None:
        for name, active in self._ever_active.items():
            for kind, plane in (self._planes[name] | {"once": _plane(active)}).items():
                events = _fan_out(self.modules[name], plane)
                self.sums[name].update({kind: plane.sum().item(), f"{kind}_events": events})
            self.sums[name].update(inputs=active.numel())
        self._planes.clear()
        self._ever_active.clear()
        self._has_fired = False
        self.tiles += 1

    def energy(self) -> Energy:
        if not self.images:
            raise UserError("`images` is empty. Pass at least one image.")
        energy = Energy([], [])
        for name, sums in self.sums.items():
            mean = {key: total / self.images for key, total in sums.items()}
            mean |= {key: sums[key] / self.tiles for key in ("steps", "passes")}  # tiles add area, not time
            if name in self.neurons:
                energy.neurons.append(self._neuron_count(name, mean))
            else:
                energy.synapses.append(self._synapse_count(name, mean))
        return energy

    def _neuron_count(self, name: str, mean: dict[str, float]) -> NeuronCount:
        module = self.modules[name]
        size = mean["updates"] / mean["steps"]
        waits = isinstance(module, CountNeurons)
        return NeuronCount(
            name, self.fed_by[name], size, mean["steps"], mean["spikes"], is_leaky(module), waits
        )

    def _synapse_count(self, name: str, mean: dict[str, float]) -> SynapseCount:
        module: Any = self.modules[name]
        outputs = mean["all_outputs"] / mean["passes"]
        # A weight's first axis runs over outputs, or over inputs in a transposed convolution.
        ends = mean["inputs"] if getattr(module, "transposed", False) else outputs
        kind = "non_zero" if name in self.real_valued else "spike"
        return SynapseCount(
            name,
            spike_input=kind == "spike",
            macs=ends * module.weight[0].numel(),
            passes=mean["passes"],
            events=mean[f"{kind}_events"],
            events_once=mean["once_events"],
            input_rate=mean[kind] / mean["inputs"],
            inputs=mean["inputs"],
            outputs=outputs,
            weights=module.weight.numel(),
        )


def _plane(activity: torch.Tensor) -> torch.Tensor:
    """Summed over the first two axes. That stays within float32's whole numbers, and what follows is in float64."""
    return torch.atleast_2d(activity).sum((0, 1)).cpu().double()


def _fan_out(module: Any, plane: torch.Tensor) -> float:
    """Each input's activity times the synapses that it reaches, which are fewer at an image's edge."""
    if isinstance(module, nn.Linear):
        return plane.sum().item() * module.out_features
    plane = plane[None, None]
    kernel = plane.new_ones(1, 1, *module.kernel_size)
    geometry = module.stride, module.padding, module.dilation
    if module.transposed:
        reached = torch.convolution(plane, kernel, None, *geometry, True, module.output_padding, 1)
    else:
        reached = getattr(nn.functional, f"conv{plane.ndim - 2}d")(plane, kernel, None, *geometry)
    return reached.sum().item() * module.out_channels // module.groups
