"""The split stage: hold out whole groups, and balance the classes by the training side alone."""

from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from spikemake.data.pools import pools_by_stratum, quota
from spikemake.data.tasks import TASKS
from spikemake.disk import read_json, write_json
from spikemake.errors import UserError
from spikemake.plan.job import Job
from spikemake.plan.settings import SplitSettings

SIDE_NAMES = {"test": "testing", "val": "validation"}


def run(job: Job, out: Path) -> None:
    """With `folds` and `fold`, the training side is cross-validated, and validation and test images go unused."""
    settings = SplitSettings(**job.settings["split"])
    description = read_json(job.inputs["data"] / "dataset.json")
    counts = np.load(job.inputs["data"] / "class_counts.npy")
    strata = TASKS[description["task"]].strata(counts)
    groups = np.array(description["groups" if settings.split == "group" else "names"])
    sides = assign_sides(description["sides"], groups, strata, settings)
    split = {side: np.flatnonzero(sides == side) for side in ("train", "val", "test")}
    if "folds" in job.settings:
        train = split["train"]
        held_out = (
            folds_of(groups[train], strata[train], job.settings["folds"], settings.split_seed)
            == job.settings["fold"]
        )
        split = {"train": train[~held_out], "val": train[held_out]}
    for side, samples in split.items():
        if not counts[samples].any():
            raise UserError(
                f"Every pixel on the {side} side is void. Add labelled images, or change `split_seed`."
            )

    train = split["train"]
    pools = pools_by_stratum(train, strata) if settings.resample else [train]
    balanced = np.rint(quota(pools) * sum(counts[pool].mean(axis=0) for pool in pools)).astype(np.int64)
    result = {
        **{side: samples.tolist() for side, samples in split.items()},
        "pools": [pool.tolist() for pool in pools],
        "class_counts": {
            side: counts[samples].sum(axis=0, dtype=np.int64).tolist() for side, samples in split.items()
        },
        "balanced_counts": balanced.tolist(),
        "class_weights": class_weights(balanced, settings.balance).tolist(),
    }
    write_json(out / "split.json", result)


def assign_sides(
    given: list[str | None], groups: np.ndarray, strata: np.ndarray, settings: SplitSettings
) -> np.ndarray:
    """Each side that the data set does not bring is taken out of the training side."""
    sides = np.array([side or "train" for side in given])
    # Testing must leave a group of each stratum for validation and one for training.
    for side, share, to_leave in (("test", settings.test_fraction, 2), ("val", settings.val_fraction, 1)):
        if side in sides:
            continue
        pool = sides == "train"
        held_out = []
        for names in _groups_by_stratum(groups[pool], strata[pool]):
            count = min(max(1, round(share * len(names))), len(names) - to_leave)
            if count > 0:
                held_out += train_test_split(names, test_size=count, random_state=settings.split_seed)[1]
        if not held_out:
            raise UserError(
                f"There are too few images, or groups of them ({len(set(groups[pool]))}), to hold any out for "
                f"{SIDE_NAMES[side]}. Add more, group them more finely, or raise `limit`."
            )
        sides[pool & np.isin(groups, held_out)] = side
    return sides


def folds_of(groups: np.ndarray, strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each sample's fold. Groups stay whole, and strata in proportion."""
    by_stratum = _groups_by_stratum(groups, strata)
    if max(map(len, by_stratum)) < folds:
        raise UserError(
            f"There are too few training images, or groups of them, for {folds} folds. Lower `folds`."
        )
    names = np.concatenate(by_stratum)
    stratum_of = np.repeat(np.arange(len(by_stratum)), list(map(len, by_stratum)))
    parts = StratifiedKFold(folds, shuffle=True, random_state=seed).split(names, stratum_of)
    fold_of = {name: fold for fold, (_, held_out) in enumerate(parts) for name in names[held_out]}
    return np.array([fold_of[group] for group in groups])


def _groups_by_stratum(groups: np.ndarray, strata: np.ndarray) -> list[list[str]]:
    """A group that spans several strata goes with its rarest."""
    commonest_first = np.argsort(-np.bincount(strata)[strata], kind="stable")
    stratum_of = dict(zip(groups[commonest_first].tolist(), strata[commonest_first].tolist(), strict=True))
    found: dict[int, list[str]] = {}
    for group, stratum in sorted(stratum_of.items()):
        found.setdefault(stratum, []).append(group)
    return list(found.values())


def class_weights(counts: np.ndarray, power: float) -> np.ndarray:
    """Frequency to the power `-power`, scaled so that the average training pixel or image weighs 1."""
    frequency = counts / counts.sum()
    weights = np.maximum(frequency, frequency[frequency > 0].min()) ** -power
    return weights / (weights @ frequency)
