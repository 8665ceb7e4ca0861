import csv
import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from spikingjelly.activation_based import surrogate
from torch.nn import functional

from spikemake.plan.config import PIPELINE
from spikemake.report import section as section_module
from spikemake.report.claims import Verdict, exceeds
from spikemake.report.pictures import laid_over
from spikemake.report.plots import pareto_front
from spikemake.report.results import Results, Variant
from spikemake.report.sfcnn import figures, published
from spikemake.report.sfcnn.claims import sfcnn_claims
from spikemake.report.sfcnn.tables import ablation_table

COUNTS = {
    "synapses": [
        {"name": "conv", "spike_input": True, "macs": 100, "passes": 6, "events": 10, "events_once": 10}
        | {"input_rate": 0.1, "inputs": 10, "outputs": 10, "weights": 10}
    ],
    "neurons": [
        {
            "name": "if",
            "fed_by": "conv",
            "neurons": 10,
            "steps": 6,
            "spikes": 1,
            "leaky": False,
            "waits": False,
        }
    ],
}


def results_of(folder, scores, dataset="voc2012", images=2913, **settings):
    """A study whose SFCNN runs, one for each T and seed, scored `scores[T][seed]`."""
    runs, records = [], {}
    for T, by_seed in scores.items():
        for seed, miou in enumerate(by_seed):
            own = published.BASE | published.SCALE | {"dataset": dataset, "model": "sfcnn", "neuron": "if"}
            own["split"] = "group"
            own |= settings | {"T": T, "seed": seed}
            runs.append(
                {
                    "experiment": "e",
                    "label": "sfcnn",
                    "run_key": f"{T}{seed}",
                    "settings": own,
                    "twin": "unet",
                }
            )
            records[f"{T}{seed}"] = {
                "search": None,
                "scores": {"miou": miou, "accuracy": 0.7},
                "baseline": {"miou": 0.03},
                "data": {"images": {"test": images}},
                "operations": COUNTS,
                "steps": 1,
            }
    datasets = {dataset: {"title": dataset.upper(), "official_images": 2913}}
    (folder / "study.json").write_text(
        json.dumps({"runs": runs, "records": records, "datasets": datasets, "timing": {}})
    )
    return Results(folder)


def outcomes(results, data="VOC2012"):
    return {claim.statement: claim.outcome for claim in sfcnn_claims(results) if claim.data == data}


SCORES = {6: [0.40, 0.41, 0.39], 4: [0.30, 0.32, 0.30], 2: [0.35, 0.37, 0.35], 8: [0.42, 0.38, 0.40]}


def test_verdicts_follow_from_the_results(tmp_path):
    results = results_of(tmp_path, SCORES)
    assert outcomes(results) == {
        "T = 6 beats T = 4": "supported",
        "T = 2 collapses": "contradicted",
        "T = 8 trains worse than T = 6": "inconclusive",
        "Bilinear beats transposed": "not run",
        "SoftSign beats Sigmoid": "not run",
        "The CNN stays ahead": "not run",
        "The encoder saves 20× in energy": "supported",  # 4.6 / (0.1 x 0.9)
        "It beats the published FCN": "supported",
        "It beats the published Spiking-FCN": "supported",
    }
    assert set(outcomes(results, "DRIVE").values()) == {"not run"}
    row = ablation_table(results).iloc[1]
    assert (row["T"], row["mIoU, ours"], row["mIoU, published"]) == (4, "0.307 ± 0.012", "0.319")


@pytest.mark.parametrize("lesser", [{"images": 1045}, {"width": 8}, {"dataset": "chase_db1"}])
def test_lesser_evidence_is_only_indicative(tmp_path, lesser):
    found = outcomes(results_of(tmp_path, SCORES, **lesser), lesser.get("dataset", "voc2012").upper())
    assert found["T = 6 beats T = 4"] == "supported (indicative)"
    assert found["T = 2 collapses"] == "contradicted (indicative)"


def test_one_seed_decides_nothing(tmp_path):
    assert set(outcomes(results_of(tmp_path, {6: [0.9], 4: [0.1]})).values()) == {"inconclusive", "not run"}


@given(st.integers(0, 999), st.floats(-3, 3))
def test_a_verdict_is_whether_the_interval_of_the_lead_excludes_zero(seed, shift):
    first, second = np.random.default_rng(seed).normal([[shift], [0]], 1, (2, 4))
    lead = first - second
    low, high = stats.t.interval(0.95, 3, lead.mean(), stats.sem(lead))
    expected = Verdict.SUPPORTED if low > 0 else Verdict.CONTRADICTED if high < 0 else Verdict.INCONCLUSIVE
    assert exceeds(dict(enumerate(first)), dict(enumerate(second)))[0] == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_the_pareto_front_is_what_nothing_dominates(points):
    undominated = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)}
    assert pareto_front(points) == sorted(undominated)


def test_the_drawn_surrogates_and_upsampling_are_the_real_ones():
    x = torch.linspace(-3, 3, 13)
    for name, real in {
        "softsign": surrogate.SoftSign,
        "sigmoid": surrogate.Sigmoid,
        "atan": surrogate.ATan,
    }.items():
        np.testing.assert_allclose(figures.SURROGATES[name](x.numpy()), real(spiking=False)(x), atol=1e-6)
    example, kernel = torch.tensor(figures.EXAMPLE)[None, None], torch.rand(1, 1, 2, 2, dtype=torch.float64)
    *_, bilinear = figures.bilinear_steps().values()
    *_, transposed = figures.transposed_steps(kernel[0, 0].numpy()).values()
    np.testing.assert_allclose(
        bilinear, functional.interpolate(example, scale_factor=2, mode="bilinear")[0, 0]
    )
    np.testing.assert_allclose(transposed, functional.conv_transpose2d(example, kernel, stride=2)[0, 0])


def test_a_users_text_stays_text(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(section_module, "display", lambda html: shown.append(html.data))
    section = section_module.Section(tmp_path)
    section.table("t", pd.DataFrame({"<b>": ["=1+1", "<script>", r"50% & \input{x}", "-0.5"]}), "<i>")
    section.findings([("<b>", "<script>")])
    assert not any(tag in html for html in shown for tag in ("<script>", "<b>", "<i>"))
    with (tmp_path / "tables" / "t.csv").open() as file:
        assert [row[0] for row in csv.reader(file)] == [
            "<b>",
            "'=1+1",
            "<script>",
            r"50% & \input{x}",
            "-0.5",
        ]
    assert r"50\% \& \textbackslash input\{x\}" in (tmp_path / "tables" / "t.tex").read_text()


@pytest.mark.parametrize("notebook", sorted(PIPELINE.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stored_without_outputs(notebook):
    assert not any(cell.get("outputs") for cell in json.loads(notebook.read_text())["cells"])


def test_a_prediction_at_another_size_is_shown_on_the_truths():
    truth = np.array([[0, 0, 0, 255], [0, 0, 0, 0]], np.uint8)
    assert laid_over(truth, np.array([[1, 2]], np.int16)).tolist() == [[1, 1, 2, 255], [1, 1, 2, 2]]


def test_a_twin_has_the_same_budget_in_samples_however_it_is_divided():
    def variant(model, epochs, samples):
        settings = {"model": model, "epochs": epochs, "samples_per_epoch": samples}
        record = {"search": None, "best_epoch": 1, "history": [{"val_score": 0.5}]}
        return Variant("e", model, settings, "unet", {0: record})

    results = object.__new__(Results)
    spiking, longer, twin = results.variants = [
        variant("sfcnn", 1, 60),
        variant("unet", 2, 60),
        variant("unet", 2, 30),
    ]
    assert results.twin(spiking) is twin
    results.variants = [spiking, longer]
    assert results.twin(spiking) is None
