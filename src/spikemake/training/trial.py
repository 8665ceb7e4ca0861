"""The trial stage: one candidate of a search on one fold. Only its score is kept."""

from pathlib import Path

from spikemake.disk import write_json
from spikemake.plan.job import Job
from spikemake.training.loop import Diverged
from spikemake.training.set_up import set_up


def run(job: Job, out: Path) -> None:
    try:
        progress = set_up(job, {}).fit(job.scratch, job.options["checkpoint_seconds"])
        score = progress.history[progress.best_epoch - 1]["val_score"]
    except Diverged:  # that is a finding about the candidate, and must not stop the search
        score = None
    write_json(out / "trial.json", {"score": score})
