"""Model files of every released format still open, and give the logits that they gave then."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from spikemake import load_model
from spikemake.data.readers import shapes
from spikemake.disk import read_json

# A network that is too large to keep is stored as JSON: its file's metadata, and the shapes of its weights.
FILES = sorted(file for file in Path(__file__).parent.glob("format_*/*") if file.stem != "logits")


def made_up_weights(shapes_by_name):
    rng = np.random.RandomState(0)  # unlike a Generator's, its stream is fixed for good
    weights = {}
    for name, shape in shapes_by_name.items():
        mean = len(shape) == 1 and name.endswith(("weight", "var"))
        spread = (2 / np.prod(shape[1:])) ** 0.5 if len(shape) > 1 else 0.1
        weights[name] = np.asarray(rng.normal(mean, spread, shape), np.float32)
    return weights


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_stored_model_gives_its_stored_logits(file, tmp_path):
    expected = np.load(file.with_name("logits.npz"))[file.stem]
    if file.suffix == ".json":
        outline, file = read_json(file), tmp_path / "model.safetensors"
        save_file(made_up_weights(outline["shapes"]), file, outline["metadata"])
    model = load_model(file).double()
    logits = model(model.normalise(torch.tensor(shapes.draw(0)[0][None, :16, :16])))
    np.testing.assert_allclose(logits.detach(), expected, atol=1e-9)
