"""Several runs with their mean and standard deviation: seeds, leave-one-subject-out folds, matrices and tables."""

import csv
import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import keras

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Data, Fold, Source, list_folds, read_source
from handgcn_zoo.presets.manifest import Provenance, read_manifest
from handgcn_zoo.presets.output_directory import refuse_foreign_file
from handgcn_zoo.presets.paper_tables import read_paper_tables
from handgcn_zoo.training.jobs import Job, is_finished
from handgcn_zoo.training.paper_comparison import list_differences, select_rows
from handgcn_zoo.training.preset_plans import read_plans, read_single_plan
from handgcn_zoo.training.recipe_loading import get_recipe_skeleton
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike, write_atomically

Folds = Sequence[int | str] | Literal["all"]

RESULTS_FILE = "results.csv"
RESULTS_COLUMNS = ("directory", "name", "seed", "fold", "accuracy", "clips", "data", "published", "partial")


@dataclass(frozen=True)
class Scores:
    """One recipe's finished runs.

    Attributes:
        accuracies: Top-1 in percent, by each run's directory.
        planned: How many runs the whole protocol has.
        published: For a row of a paper's table, the paper's figure.
        differences: For such a row, how the runs' data and settings differ from the paper's.
    """

    accuracies: dict[str, float]
    planned: int
    published: float | None = None
    differences: tuple[str, ...] = ()

    @property
    def mean(self) -> float:
        """Of the finished runs."""
        return statistics.mean(self.accuracies.values())

    @property
    def spread(self) -> float | None:
        """Their standard deviation, if there are several."""
        return statistics.stdev(self.accuracies.values()) if len(self.accuracies) > 1 else None

    @property
    def partial(self) -> bool:
        """Whether runs are missing or differ from the paper's, so that the mean is not the protocol's figure."""
        return bool(self.list_partial_reasons())

    def list_partial_reasons(self) -> list[str]:
        """Return each reason for `partial`."""
        if len(self.accuracies) < self.planned:
            return [f"{len(self.accuracies)} of {self.planned} runs", *self.differences]
        return list(self.differences)

    def __str__(self) -> str:
        width = max(map(len, self.accuracies))
        lines = [f"{name:<{width}}  {accuracy:6.2f}" for name, accuracy in self.accuracies.items()]
        if self.planned > 1 or self.differences or self.published:
            lines.append(self._format_summary())
        return "\n".join(lines)

    def _format_summary(self) -> str:
        values = self.accuracies.values()
        summary = f"mean {self.mean:.2f}"
        if self.spread is not None:
            summary += f", standard deviation {self.spread:.2f}"
        summary += f", range {min(values):.2f} to {max(values):.2f}"
        if self.published:
            summary += f", published {self.published:g}"
        if self.partial:
            return f"{summary} (PARTIAL: {'; '.join(self.list_partial_reasons())})"
        return f"{summary} (all {self.planned} runs)"


@dataclass(frozen=True)
class JobGroup:
    """The jobs whose results are averaged, and how many jobs the whole protocol has."""

    jobs: list[Job]
    planned: int


def experiment(
    recipe: PathLike,
    data: Source,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: Sequence[int] = (),
    folds: Folds = (),
    score: Source | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> dict[str, Scores]:
    """Train each recipe of a matrix or a paper's table, for each seed and fold, in `out/NAME/seed_N/fold_SUBJECT`.

    Each run resumes. At the end, `out/results.csv` gets a row for each result. An experiment compares held-out
    results, so it skips a recipe's `refit`.

    Args:
        recipe: As for `train`; a YAML file with a `matrix`; or a table's name, such as `paper/hg_gcn_table6`.
        data: As for `train`. A table runs its rows for that benchmark.
        out: Gets a directory for each run.
        overrides: Recipe values by dotted key.
        seeds: Values of `training.seed`. Held-out clips are the same for all.
        folds: The subjects to leave out in turn; on DHG, all by default. Other folds that have finished in `out` are
            reported too.
        score: As for `train`.
        callbacks: As for `train`. Every run gets the same objects.

    Returns:
        The scores by the matrix's names or the rows' recipes, or under `""` for one recipe or preset.
    """
    groups = create_job_groups(recipe, data, out, overrides, seeds=seeds, folds=folds, score=score, callbacks=callbacks)
    results_path = Path(out) / RESULTS_FILE
    _refuse_foreign_results(results_path)
    table = read_paper_tables().get(str(recipe))
    table_rows = {row.name: row for row in table.rows} if table else {}
    results = {}
    records = []
    for name, group in groups.items():
        provenances = {job: _complete_job(job) for job in group.jobs}
        accuracies = {job.name: provenance.results[0].accuracy for job, provenance in provenances.items()}
        scores = Scores(accuracies, group.planned)
        if name in table_rows:
            scores = replace(scores, published=table_rows[name].published, differences=list_differences(provenances))
        results[name] = scores
        records += [_create_record(job, provenance, scores) for job, provenance in provenances.items()]
    _write_results(results_path, records)
    return results


def cross_validate(
    recipe: PathLike,
    data: Source,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    folds: Folds = "all",
    *,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Scores:
    """Leave each subject out in turn, in `out/fold_SUBJECT`. The arguments are those of `experiment`."""
    read_single_plan(recipe)  # Refuses a matrix or a table before it is trained.
    return experiment(recipe, data, out, overrides, folds=folds, callbacks=callbacks)[""]


def create_job_groups(
    recipe: PathLike,
    data: Source,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: Sequence[int] = (),
    folds: Folds = (),
    score: Source | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> dict[str, JobGroup]:
    """Return the jobs that `experiment` executes for the same arguments, by the keys of its scores."""
    plans = read_plans(recipe)
    recipes = {name: plan.load_recipes(overrides)[0] for name, plan in plans.items()}
    skeleton = get_recipe_skeleton(next(iter(recipes.values())))
    source = read_source(data, skeleton)
    test_source = None if score is None else read_source(score, skeleton)
    if str(recipe) in read_paper_tables():
        recipes = select_rows(str(recipe), recipes, source)
    job_seeds: list[int | None] = list(dict.fromkeys(seeds)) or [None]
    groups = {}
    for name, settings in recipes.items():
        all_folds: Sequence[Fold] = [None]
        if folds or requires_folds(source, settings.data):
            all_folds = list_folds(source, settings.data)
        requested_folds = _select_folds(folds, all_folds)
        jobs = []
        for seed, fold in itertools.product(job_seeds, all_folds):
            job = Job(
                plan=plans[name],
                source=source,
                root=Path(out),
                group=name,
                overrides=overrides or {},
                seed=seed,
                fold=fold,
                test_source=test_source,
                callbacks=callbacks,
                is_in_experiment=True,
            )
            if str(fold) in requested_folds or is_finished(job.directory):
                jobs.append(job)
        groups[name] = JobGroup(jobs, planned=len(job_seeds) * len(all_folds))
    return groups


def requires_folds(source: GestureDataset | Path, config: Data) -> bool:
    """Tell whether the data is DHG, which has leave-one-subject-out folds and no test split."""
    return isinstance(source, Path) and config.dataset == "dhg"


def _complete_job(job: Job) -> Provenance:
    job.execute(job.plan_runs())
    return read_manifest(job.directory).provenance


def _select_folds(folds: Folds, all_folds: Sequence[Fold]) -> list[str]:
    known_folds = list(map(str, all_folds))
    if not folds or folds == "all":
        return known_folds
    for fold in folds:
        if str(fold) not in known_folds:
            raise HandGCNError(f'No subject "{fold}". There are {", ".join(known_folds)}.')
    return list(map(str, folds))


def _create_record(job: Job, provenance: Provenance, scores: Scores) -> dict[str, object]:
    result = provenance.results[0]
    return {
        "directory": job.name,
        "name": job.group,
        "seed": job.seed,
        "fold": job.fold,
        "accuracy": result.accuracy,
        "clips": result.clips,
        "data": result.data,
        "published": scores.published,
        "partial": "; ".join(scores.list_partial_reasons()),
    }


def _write_results(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    _refuse_foreign_results(path)
    with (
        write_atomically(path, overwrite=True) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.DictWriter(file, RESULTS_COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)


def _refuse_foreign_results(path: Path) -> None:
    """Raise if `path` is a user's file, which the results would replace."""
    header = ",".join(RESULTS_COLUMNS) + "\n"
    if not (path.is_file() and path.read_bytes().startswith(header.encode())):
        refuse_foreign_file(path)
