"""MkDocs hooks that generate parts of the manual from the code and the manifests, and convert TeX to MathML."""

import html
import io
import json
import re
from pathlib import Path
from typing import Any

import typer
from docs_cards import render_linked_card
from docs_recipes import format_recipe_index
from docs_search import get_search_tags
from gesture_examples import GESTURE_EXAMPLES
from gesture_pictures import format_gallery, get_picture_path, render_picture
from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

from handgcn_zoo import list_presets, plots
from handgcn_zoo.cli.common import app
from handgcn_zoo.presets.credits import CREDITS
from handgcn_zoo.presets.manifest import Manifest, read_manifest
from handgcn_zoo.presets.model_card import format_table
from handgcn_zoo.presets.published import PUBLISHED_RESULTS
from handgcn_zoo.presets.registry import find_shipped_export, get_official_directory, list_official_directories

LIVE_PRESET = "hp_gcn_live"


def on_files(files: Files, config: Any) -> Files:
    """Add a card for each preset, the model and the gesture pictures of "Try it", and the presets' figures."""
    for name, directory in list_official_directories().items():
        card = render_linked_card(read_manifest(directory))
        if name == LIVE_PRESET:
            card = card.replace("## Results", f"## Gestures\n\n{format_gallery('../')}\n\n## Results")
        files.append(File.generated(config, f"cards/{name}.md", content=card))
    files.append(File.generated(config, f"{LIVE_PRESET}.onnx", abs_src_path=str(find_shipped_export(LIVE_PRESET))))
    for label in GESTURE_EXAMPLES:
        files.append(File.generated(config, get_picture_path(label), content=render_picture(label)))
    figures = {"zoo": plots.accuracy_against_cost(), "curves": plots.training_curves("hp_gcn_shrec28")}
    for name, figure in figures.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=130)
        files.append(File.generated(config, f"images/{name}.png", content=buffer.getvalue()))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace placeholder comments with generated text, and `diagram` blocks with rows of boxes."""
    markdown = re.sub("<!-- results -->", lambda _: _format_results_table(), markdown)
    markdown = re.sub("<!-- commands -->", lambda _: _format_commands(typer.main.get_command(app), "handgcn"), markdown)
    credits = format_table(["Trained on", "By"], [list(pair) for pair in CREDITS.items()])
    markdown = markdown.replace("<!-- datasets -->", credits)
    markdown = re.sub("<!-- recipes -->", lambda _: format_recipe_index(), markdown)
    markdown = markdown.replace("<!-- gestures -->", format_gallery())
    return re.sub(r"```diagram\n(.*?)```", lambda match: _format_diagram(match[1]), markdown, flags=re.DOTALL)


def on_page_content(content: str, **_: Any) -> str:
    """Convert TeX to MathML, which browsers render without a script."""

    def convert_formula(match: re.Match[str]) -> str:
        tag, tex = match.groups()
        formula = convert(html.unescape(tex), display="block" if tag == "div" else "inline")
        return f'<{tag} class="formula">{formula}</{tag}>'

    return re.sub(r'<(div|span) class="arithmatex">\\[\[(](.*?)\\[\])]</\1>', convert_formula, content, flags=re.DOTALL)


def on_post_build(config: Any) -> None:
    """Add tags to the search index, which the search plugin has just written."""
    path = Path(config.site_dir, "search", "search_index.json")
    index = json.loads(path.read_text(encoding="utf-8"))
    for entry in index["docs"]:
        if tags := get_search_tags(entry["location"]):
            entry["tags"] = tags
    path.write_text(json.dumps(index), encoding="utf-8")


def _format_results_table() -> str:
    rows = []
    for info in list_presets():
        if info.streaming:
            continue
        manifest = read_manifest(get_official_directory(info.name))
        paper = PUBLISHED_RESULTS.get(re.sub(r"_shrec\d+", "", info.name))
        published = f"{paper.accuracy[info.classes]:.2f}" if paper else ""
        sizes = [f"{info.parameters / 1e6:.2f} M", f"{info.flops / 1e6:,.0f}", str(info.frames)]
        link = f"[`{info.name}`](cards/{info.name}.md)"
        rows.append([link, f"**{info.accuracy:.2f}**", published, *sizes, _format_protocol(manifest)])
    return format_table(["Preset", "Ours", "Published", "Parameters", "MFLOP", "Frames", "Protocol"], rows)


def _format_protocol(manifest: Manifest) -> str:
    settings = manifest.provenance.settings
    if not settings:
        return "fused"
    passes = settings["training"]["epochs"] * settings["training"]["passes"]
    parts = [f"{passes} passes"]
    if settings["distillation"]:
        parts.append("distilled")
    if settings["start_from"]:
        parts.append("tuned")
    return ", ".join(parts)


def _format_commands(group: Any, path: str) -> str:
    sections = []
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            sections.append(_format_commands(command, f"{path} {name}"))
        else:
            usage = command.get_help(typer.Context(command, info_name=f"{path} {name}", terminal_width=78))
            sections.append(f"## {path} {name}\n\n```text\n{usage}\n```")
    return "\n\n".join(sections)


def _format_diagram(lines: str) -> str:
    boxes = (line.partition("|") for line in html.escape(lines).splitlines())
    items = "".join(f"<li><b>{title}</b><small>{detail}</small></li>" for title, _, detail in boxes)
    return f'<ol class="diagram">{items}</ol>'
