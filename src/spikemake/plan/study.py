"""The plan of a study: its runs, the report on them, and what is left to do."""

import hashlib
from collections.abc import Collection
from typing import Any

from spikemake.errors import UserError, nearest
from spikemake.plan.code import Sources
from spikemake.plan.config import Config
from spikemake.plan.export import Export, refill
from spikemake.plan.graph import Graph
from spikemake.plan.grid import expand
from spikemake.plan.job import Job
from spikemake.plan.raw_data import RawData
from spikemake.plan.registry import MODELS, NOTEBOOKS
from spikemake.plan.runs import Run, plan_runs
from spikemake.plan.settings import MachineSettings
from spikemake.plan.store import Store
from spikemake.plan.timing import plan_timing

REPORTING = ("collect", "notebook", "report", "publish")


class Plan:
    """The report covers the selected runs and any others of the study that have finished.

    With `finished_only`, nothing is selected, so nothing trains.
    """

    def __init__(
        self, config: Config, forced_stages: Collection[str] = (), finished_only: bool = False
    ) -> None:
        self.config = config
        self.store = Store(config.store.expanduser())
        self.export = Export(config.results.expanduser() / config.study)
        self.graph = Graph(self.store, Sources())
        self.raw_data = RawData(self.graph, config, self.export.sources)
        points = expand(config, config.study, self.graph.sources)
        refill(self.store, self.export.folder.parent)
        self.runs = plan_runs(points, self.graph, self.raw_data)
        experiments = config.studies[config.study].spike_timing
        self._timing_experiments = {
            name: experiment for name, experiment in experiments.items() if experiment
        }
        self.timing = {
            name: plan_timing(experiment, self.graph, self.raw_data)
            for name, experiment in self._timing_experiments.items()
        }
        self.selected = set() if finished_only else self._select()
        self.publish = self._plan_export()
        if forced_stages:
            self.graph.force(forced_stages, self._asked_for())
        self.is_current = self.publish.folder not in self.graph.forced and self.export.is_current(
            self.publish
        )
        self.pending = [] if self.is_current else self.graph.ancestry(self.publish, only_pending=True)

    def obstacles(self) -> list[str]:
        """What the user must supply before the pending jobs can run."""
        needed = {folder for job in self.pending for folder in job.inputs.values()}
        return [problem for folder, problem in self.raw_data.unavailable.items() if folder in needed]

    def failures(self) -> list[str]:
        causes = [(job, self.store.cause_of_failure(job)) for job in self.pending]
        return [f"{job.stage} {job.label}: {cause}" for job, cause in causes if cause]

    def _select(self) -> set[str]:
        """The keys of the jobs that the config's `experiment` and `dataset` ask for."""
        config = self.config
        offers = [(run.point.experiment, run.point.settings["dataset"], run.train) for run in self.runs]
        offers += [(name, None, job) for name, jobs in self.timing.items() for job in jobs]
        for column, key in enumerate(("experiment", "dataset")):
            offered = [str(offer[column]) for offer in offers if offer[column]]
            for name in getattr(config, key):
                if name not in offered:
                    raise UserError(
                        f"{key}: the study '{config.study}' has no '{name}'. {nearest(name, offered)}"
                    )
        selected = {
            job.key
            for experiment, dataset, job in offers
            if experiment in (config.experiment or [experiment]) and dataset in (config.dataset or [dataset])
        }
        if not selected:
            raise UserError(
                f"Nothing to run in '{config.study}'. Add experiments, or widen `experiment` or `dataset`."
            )
        return selected

    def _asked_for(self) -> list[Job]:
        """The jobs behind the selection and its report, but not those of runs that it merely includes."""
        ends = [run.evaluate for run in self.runs if run.train.key in self.selected]
        ends += [job for jobs in self.timing.values() for job in jobs if job.key in self.selected]
        behind = {job.folder for end in ends for job in self.graph.ancestry(end)}
        return [job for job in self.graph.jobs.values() if job.folder in behind or job.stage in REPORTING]

    def _is_included(self, *jobs: Job) -> bool:
        return jobs[0].key in self.selected or all(map(self.graph.is_finished, jobs))

    def _plan_results(self) -> Job:
        runs = [run for run in self.runs if self._is_included(run.train, run.evaluate)]
        inputs = {f"{job.stage}/{run.train.key}": job for run in runs for job in (run.train, run.evaluate)}
        timing = {}
        for name, jobs in self.timing.items():
            included = all(map(self._is_included, jobs))
            inputs |= {f"timing/{name}/{number}": job for number, job in enumerate(jobs) if included}
            timing[name] = {
                "settings": self._timing_experiments[name].model_dump(mode="json"),
                "jobs": [job.settings for job in jobs],
                "finished": included,
                "failure": None if included else self._failure(*jobs),
            }
        datasets = {run.point.settings["dataset"]: run.point.dataset for run in self.runs}
        facts = ("title", "credit", "official_images", "generated")
        settings = {
            "study": self.config.study,
            "description": self.config.studies[self.config.study].description,
            "runs": [self._describe(run, f"train/{run.train.key}" in inputs) for run in self.runs],
            "timing": timing,
            "datasets": {name: {fact: getattr(datasets[name], fact) for fact in facts} for name in datasets},
        }
        return self.graph.add("collect", self.config.study, "spikemake.report.collect.run", settings, inputs)

    def _plan_report(self, results: Job) -> Job:
        graph = self.graph
        models = {
            run.point.settings["model"] for run in self.runs if f"train/{run.train.key}" in results.inputs
        }
        models |= {"mpslr" for experiment in results.settings["timing"].values() if experiment["finished"]}
        names = ["overview", *(name for name, subjects in NOTEBOOKS.items() if models.intersection(subjects))]
        sections = {
            name: graph.add(
                "notebook",
                name,
                "spikemake.report.notebook.run",
                {"notebook": name},
                {"results": results},
                also_reads=graph.sources.hash_of_notebook(name),
            )
            for name in names
        }
        template = hashlib.sha256(graph.sources.files["spikemake/report/page.html"].content).hexdigest()
        page = {"study": self.config.study, "sections": names}
        return graph.add(
            "report", self.config.study, "spikemake.report.page.run", page, sections, also_reads=template
        )

    def _plan_export(self) -> Job:
        results = self._plan_results()
        inputs = {"results": results, "report": self._plan_report(results)}
        exported = [job for job in self.graph.ancestry(results) if job.stage not in ("fetch", "collect")]
        inputs |= {job.name: job for job in exported if job.stage == "train"}  # metrics.csv points to them
        settings = {
            "folder": str(self.export.folder),
            "jobs": [f"{job.stage}/{job.name}" for job in exported],
            "export_data_mb": self.config.export_data_mb,
        }
        return self.graph.add("publish", self.config.study, "spikemake.plan.export.publish", settings, inputs)

    def _failure(self, *jobs: Job) -> str | None:
        causes = (self.store.cause_of_failure(source) for job in jobs for source in self.graph.ancestry(job))
        return next(filter(None, causes), None)

    def _describe(self, run: Run, included: bool) -> dict[str, Any]:
        settings = {
            key: value for key, value in run.point.settings.items() if key not in MachineSettings.model_fields
        }
        return {
            "experiment": run.point.experiment,
            "label": run.point.label,
            "run_key": run.train.key,
            "settings": settings,
            "twin": MODELS[settings["model"]].twin if settings["model"] in MODELS else None,
            "model_path": str(self.export.copy_of(run.train.folder) / "model.safetensors"),
            "failure": None if included else self._failure(run.evaluate),
        }
