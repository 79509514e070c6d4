"""The manual's model cards: a preset's own card, with links to other pages and its training commands."""

from handgcn_zoo.presets.manifest import Manifest
from handgcn_zoo.presets.model_card import render_card
from handgcn_zoo.presets.published import PUBLISHED_RESULTS
from handgcn_zoo.presets.recipe_files import list_recipe_names

STREAMING_DATA_ARGUMENTS = {"hp_gcn_live": "LIVE_SETS", "hp_gcn_live_shrec22": "shrec22.tar.gz"}
"""`--data` for the presets that are not trained on SHREC'17."""


def render_linked_card(manifest: Manifest) -> str:
    """Return an official preset's card as a page in `cards/`."""
    introduction, separator, sections = render_card(manifest).partition("\n## ")
    return f"{introduction}\n{_format_links(manifest)}\n\n{_format_commands(manifest)}\n{separator}{sections}"


def find_paper_recipe(manifest: Manifest) -> str | None:
    """Return the recipe that trains a preset's streams in its paper's setting, or None if it has no paper."""
    candidates = [f"paper/{manifest.name}"]
    if len(manifest.model.streams) == 1:
        # `td_gcn_shrec14` is one stream, whereas `paper/td_gcn_shrec14` has three.
        [stream] = manifest.model.streams
        candidates.insert(0, f"paper/{manifest.name}_{stream}")
    return next((name for name in candidates if name in list_recipe_names()), None)


def _format_links(manifest: Manifest) -> str:
    architecture = manifest.model.architecture
    page_name = architecture.replace("_", "-")
    lines = [f"- Architecture: [{page_name.upper()}](../models/{page_name}.md)"]
    if architecture in PUBLISHED_RESULTS:
        lines.append("- Paper: [its citation](../credits.md#papers)")
    member_presets = dict.fromkeys(entry.preset for entry in manifest.weights.values() if entry.preset)
    if member_presets:
        lines.append("- Members' cards: " + ", ".join(f"[`{name}`]({name}.md)" for name in member_presets))
    return "\n".join(lines)


def _format_commands(manifest: Manifest) -> str:
    data_argument = STREAMING_DATA_ARGUMENTS.get(manifest.name, "SHREC17")
    paragraphs = [
        "## Reproduce",
        "To [repeat this preset's training](../recipes.md#repeating-a-preset) on your copy of "
        "[the data](../datasets.md):",
        f"```sh\nhandgcn train {manifest.name} --data {data_argument} --out runs/again\n```",
    ]
    if paper_recipe := find_paper_recipe(manifest):
        paragraphs += [
            "To train the network in [the paper's setting](../recipes.md#the-papers-settings) instead:",
            f"```sh\nhandgcn train {paper_recipe} --data {data_argument} --out runs/paper\n```",
        ]
    return "\n\n".join(paragraphs)
