"""Model cards, generated from manifests."""

import re
from pathlib import Path

import yaml

from handgcn_zoo.presets.credits import CREDITS
from handgcn_zoo.presets.manifest import MANIFEST_FILE, Manifest, Result
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.skeletons.skeleton import (
    HAND,
)

CARD_FILE = "README.md"


def escape_markdown(value: object) -> str:
    """Escape users' text so that Markdown shows it literally."""
    return re.sub(
        r"[\\`*\[\]<>&|$~#{}]|(?<![^\W_])_|_(?![^\W_])|[\r\n]", lambda match: f"&#{ord(match[0])};", str(value)
    )


def format_table(header: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def render_card(manifest: Manifest) -> str:
    """Return a preset's card as Markdown."""
    spec = manifest.model
    provenance = manifest.provenance
    sections = [
        f"# {escape_markdown(manifest.name)}",
        escape_markdown(provenance.description),
        _format_summary(manifest),
    ]
    if provenance.results:
        rows = [[escape_markdown(result.data), escape_markdown(result)] for result in provenance.results]
        sections += ["## Results", format_table(["Data", "Result"], rows)]
    if stream_results := [result for result in provenance.results if result.events and result.clips]:
        gesture_labels = [label for label in spec.labels if label != NONE_LABEL]
        sections += _format_event_sections(stream_results, gesture_labels)
    sections += ["## Labels", "In output order: " + ", ".join(map(escape_markdown, spec.labels)) + "."]
    if spec.merge:
        sections.append(f"The network has {len(spec.merge)} classes of its own, which add up to these.")
    if provenance.settings:
        settings = yaml.safe_dump(provenance.settings, sort_keys=False, default_flow_style=None, width=100)
        sections += ["## Training settings", "\n".join(f"    {line}" for line in settings.splitlines())]
    if credits := [f"- {name}: {credit}" for name, credit in CREDITS.items() if name in (provenance.trained_on or "")]:
        sections += ["## Credit", "\n".join(credits)]
    return "\n\n".join(filter(None, sections)) + "\n"


def _format_summary(manifest: Manifest) -> str:
    spec = manifest.model
    files = [f"{entry.preset}/{entry.file}" if entry.preset else entry.file for entry in manifest.weights.values()]
    clip_input = f"{spec.frames} frames ({spec.framing})"
    fields = {
        "Architecture": spec.architecture,
        "Streams": ", ".join(spec.streams),
        "Input": f"A stream, or {clip_input}" if spec.streaming else clip_input,
        "Skeleton": "" if spec.skeleton == HAND else spec.skeleton,
        "Hands": spec.hands,
        "Parameters": f"{manifest.parameters:,}",
        "Cost of one clip": f"{manifest.flops / 1e6:,.1f} MFLOP" if manifest.flops else None,
        "Trained on": manifest.provenance.trained_on,
        "Recipe": manifest.provenance.recipe,
        "Weight files": ", ".join(files),
        "Clips were read with": ", ".join(
            f"{key}={value}" for key, value in spec.reading.to_keyword_arguments().items()
        ),
    }
    return format_table(["Fact", "Value"], [[name, escape_markdown(value)] for name, value in fields.items() if value])


def _format_event_sections(results: list[Result], labels: list[str]) -> list[str]:
    """Return the sections with each label's event counts, and with the labels that no webcam result covers."""
    header = ["Label", *(escape_markdown(result.data) for result in results)]
    rows = []
    untested_labels = []
    for label in labels:
        cells = [_format_event_counts(*_get_event_counts(result, label)) for result in results]
        rows.append([escape_markdown(label), *cells])
        if not any(result.webcam and _get_event_counts(result, label)[0] for result in results):
            untested_labels.append(label)
    sections = ["### Gestures found, and false events", format_table(header, rows)]
    if untested_labels:
        names = "any label" if untested_labels == labels else ", ".join(map(escape_markdown, untested_labels))
        sections.append(f"No recording from an ordinary camera has tested {names}.")
    return sections


def _get_event_counts(result: Result, label: str) -> tuple[int, int, int]:
    return (result.events or {}).get(label, (0, 0, 0))


def _format_event_counts(gesture_count: int, detected_count: int, false_count: int) -> str:
    detections = f"{detected_count} of {gesture_count}" if gesture_count else "not there"
    return f"{detections}, {false_count} false"


def write_preset_text(directory: Path, manifest: Manifest) -> None:
    """Write a preset's manifest and its card."""
    (directory / CARD_FILE).write_text(render_card(manifest), encoding="utf-8")
    (directory / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
