"""The tables that `train` prints: a dry run's estimates, and our figures beside a paper's."""

import textwrap
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handgcn_zoo.presets.paper_tables import PaperTable
    from handgcn_zoo.training.estimation import RunEstimate
    from handgcn_zoo.training.experiments import Scores


def print_estimates(estimates: Sequence[RunEstimate]) -> None:
    """Print each run's steps and estimated duration, and their totals."""
    rows = [("run", "steps", "duration", "recipe")]
    for estimate in estimates:
        duration = _format_duration(estimate.seconds) if estimate.seconds else "finished"
        rows.append((str(estimate.directory), f"{estimate.step_count:,}", duration, estimate.title))
    step_count = sum(estimate.step_count for estimate in estimates)
    seconds = sum(estimate.seconds for estimate in estimates)
    rows.append((f"total of {len(estimates)}", f"{step_count:,}", _format_duration(seconds), ""))
    _print_columns(rows, "<>><")
    print("The durations are estimates for training on this machine, without scoring.")


def print_comparison(table: PaperTable, scores_by_row: Mapping[str, Scores]) -> None:
    """Print our mean and standard deviation beside each published figure, and why any row is partial."""
    rows = [("", "ours", "deviation", "runs", "published", "")]
    reasons = []
    for row in table.rows:
        published = "" if row.published is None else f"{row.published:g}"
        scores = scores_by_row.get(row.name)
        if scores is None:
            rows.append((row.label, "", "", "0", published, "PARTIAL"))
            reasons.append("the rows without runs need the other dataset")
            continue
        deviation = "" if scores.spread is None else f"{scores.spread:.2f}"
        marker = "PARTIAL" if scores.partial else ""
        rows.append((row.label, f"{scores.mean:.2f}", deviation, str(len(scores.accuracies)), published, marker))
        reasons += scores.list_partial_reasons()
    print(table.title)
    _print_columns(rows, "<>>>><")
    for reason in dict.fromkeys(reasons):
        print(f"PARTIAL: {reason}")
    if table.note:
        print(textwrap.fill(table.note, width=100))


def _format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _print_columns(rows: Sequence[Sequence[str]], alignments: str) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{alignment}{width}}" for cell, alignment, width in zip(row, alignments, widths, strict=True))
        print("  ".join(cells).rstrip())
