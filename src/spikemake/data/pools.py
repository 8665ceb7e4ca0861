"""Resampling. The training side is dealt into pools, and each pass over it draws equally from every one."""

from collections.abc import Sequence, Sized

import numpy as np


def pools_by_stratum(samples: np.ndarray, strata: np.ndarray) -> list[np.ndarray]:
    return [samples[strata[samples] == stratum] for stratum in np.unique(strata[samples])]


def quota(pools: Sequence[Sized]) -> int:
    """What a pass draws from each pool, so that it is about as long as the training side."""
    return round(sum(map(len, pools)) / len(pools))


def draw_pass(pools: list[list[int]], rng: np.random.Generator) -> np.ndarray:
    """A small pool is repeated. A large one gives another share of itself each time, so none of it is lost."""
    return rng.permutation(np.concatenate([np.resize(rng.permutation(pool), quota(pools)) for pool in pools]))
