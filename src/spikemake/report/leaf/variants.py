"""Finding, among a study's variants, those that answer to the leaf paper's."""

from typing import Any

from spikemake.report.leaf import published
from spikemake.report.results import Results, Variant


def bases(results: Results, dataset: str) -> list[Variant]:
    """DeepSNNs, the longest budget first. Vanilla ones, and those whose split leaks, only if there are no others."""

    def drawbacks(variant: Variant) -> tuple[bool, bool]:
        return variant.leaks, variant.settings["encoder"] != "bernoulli"

    found = results.by_dataset("deep_snn")[dataset]
    fewest = min(map(drawbacks, found))
    return sorted((variant for variant in found if drawbacks(variant) == fewest), key=lambda v: -v.budget)


def counterpart(results: Results, base: Variant, **change: Any) -> Variant | None:
    """The best on validation of the variants that differ from `base` by `change`, and otherwise only in tuning."""
    free = change.keys() | ({"width"} if "model" in change else set())
    found = [
        variant
        for variant in results.variants
        if variant is not base
        and change.items() <= variant.settings.items()
        and base.untuned_differences(variant) <= free
    ]
    return max(found, key=lambda variant: variant.validation, default=None)


def lineup(results: Results, base: Variant) -> list[Variant]:
    """`base`, and those of its vanilla form, its twin and the paper's baselines that the study has."""
    models = ("deep_ann", "simple_cnn", "simple_fcnn")
    others = [vanilla(results, base), *(counterpart(results, base, model=model) for model in models)]
    return [base, *filter(None, others)]


def vanilla(results: Results, base: Variant) -> Variant | None:
    """With the same gating if there is one, and otherwise with none."""
    return counterpart(results, base, encoder="threshold") or counterpart(
        results, base, encoder="threshold", gate=1
    )


def lineups(results: Results) -> list[list[Variant]]:
    """For each experiment's worth of settings, the base that did best on validation and what it is compared with."""
    found: list[list[Variant]] = []
    for dataset in results.by_dataset("deep_snn"):
        candidates = bases(results, dataset)
        for base in candidates:
            alike = [
                other
                for other in candidates
                if base.untuned_differences(other) <= {"gate", "gain", "T", "threshold"}
            ]
            if base is max(alike, key=lambda variant: variant.validation):
                found.append(lineup(results, base))
    return found


def spikes_an_image(variant: Variant, layers: slice = slice(None)) -> dict[int, float]:
    """By seed. The encoder is the first layer."""
    counts = (sum(layer.spikes for layer in energy.neurons[layers]) for energy in variant.energies)
    return dict(zip(sorted(variant.records), counts, strict=True))


def shortfall(results: Results, variant: Variant) -> str:
    """Why evidence from this variant is only indicative. Even at full scale the layers' sizes are our own."""
    reasons = {
        "other data": variant.dataset not in published.DATASETS,
        "a subset": variant.dataset in published.DATASETS and not results.is_complete(variant),
        "a reduced scale": len(variant.records) < published.RUNS,
        "a split that leaks": variant.leaks,
        "a reconstruction": True,
    }
    return ", ".join(reason for reason, applies in reasons.items() if applies)
