"""The manual's generated cards and recipe index, and its search ranking."""

import json
import re
import shutil
import subprocess

import pytest

from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.recipe_files import list_recipe_names
from handgcn_zoo.presets.registry import get_official_directory
from tests.support import ROOT, run_python
from tools.docs_cards import find_paper_recipe, render_linked_card
from tools.docs_recipes import format_recipe_index

# Runs the theme's search worker. Message type 0 builds the index, and type 2 is a query.
SEARCH_SCRIPT = """
const fs = require("node:fs");
const [workerPath, indexPath, ...queries] = process.argv.slice(1);
let handleMessage, response;
globalThis.self = globalThis;
globalThis.addEventListener = (_, listener) => { handleMessage = listener; };
globalThis.postMessage = (message) => { response = message; };
require("node:vm").runInThisContext(fs.readFileSync(workerPath, "utf8"));
(async () => {
  await handleMessage({ data: { type: 0, data: { ...JSON.parse(fs.readFileSync(indexPath)), options: {} } } });
  const locations = {};
  for (const query of queries) {
    await handleMessage({ data: { type: 2, data: query } });
    locations[query] = response.data.items[0][0].location;
  }
  console.log(JSON.stringify(locations));
})();
"""


def read_official_manifest(name):
    return read_manifest(get_official_directory(name))


def test_a_card_links_to_its_architecture_paper_members_and_commands():
    card = render_linked_card(read_official_manifest("stda_gcn_shrec14"))
    member_links = {f"stda_gcn_shrec28_{stream}.md" for stream in ("joint", "bone", "motion")}
    assert set(re.findall(r"\]\((.*?)\)", card)) >= {"../models/stda-gcn.md", "../credits.md#papers", *member_links}
    assert re.findall(r"handgcn train (\S+)", card) == ["stda_gcn_shrec14", "paper/stda_gcn_shrec14"]


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("td_gcn_shrec14", "paper/td_gcn_shrec14_joint"),
        ("stda_gcn_shrec28_bone", "paper/stda_gcn_shrec28_bone"),
        ("hg_gcn_shrec28", "paper/hg_gcn_shrec28"),
        ("hp_gcn_shrec14", None),
    ],
)
def test_the_paper_recipe_has_the_presets_streams(preset, expected):
    assert find_paper_recipe(read_official_manifest(preset)) == expected


def test_the_recipe_index_lists_each_recipe_once():
    names = re.findall(r"^(?:## |\| `)([\w/]+)", format_recipe_index(), re.MULTILINE)
    assert sorted(names) == sorted(list_recipe_names())


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_searching_for_a_name_finds_it_first(tmp_path):
    expected = {
        "paper/stda_gcn_shrec14": "recipe-index.html#paperstda_gcn_shrec14",
        "zoo.load": "api.html#handgcn_zoo.models.loading.load",
        "zoo.datasets.load": "api.html#handgcn_zoo.datasets.directory_loader.load",
        "zoo.read_clip": "api.html#handgcn_zoo.readers.loading.read_clip",
        "finetune": "finetuning.html",
        "leakage": "datasets.html#data-leakage",
    }
    build_process = run_python("-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    assert build_process.returncode == 0, build_process.stderr
    [worker_path] = tmp_path.glob("assets/javascripts/workers/search.*.js")
    command = ["node", "-e", SEARCH_SCRIPT, worker_path, tmp_path / "search/search_index.json", *expected]
    assert json.loads(subprocess.check_output(command)) == expected
