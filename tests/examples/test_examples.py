"""Every Python block and every `handgcn` command in the README and the manual runs."""

import json
import re
import shlex
import shutil

import pytest

import handgcn_zoo as zoo
from handgcn_zoo.presets.registry import find_shipped_export
from tests.examples.pages import PAGES, find_commands, read_code_blocks
from tests.examples.sample_files import write_sample_files
from tests.support import ROOT, run_cli, run_python

NETWORK_GUIDE = ROOT / "docs/your-network.md"
PYTHON_PAGES = [page for page in PAGES if read_code_blocks(page, "python") and page != NETWORK_GUIDE]
COMMAND_BLOCKS = {
    f"{page.stem}-{number}": block
    for page in PAGES
    for number, block in enumerate(read_code_blocks(page, "sh"), 1)
    if find_commands(block)
}


@pytest.fixture(scope="module")
def create_working_directory(tmp_path_factory):
    """Return a function that creates a directory with the sample files and a page's titled blocks."""
    sample_directory = write_sample_files(tmp_path_factory.mktemp("samples"))

    def create_directory(page):
        directory = tmp_path_factory.mktemp(page.stem)
        shutil.copytree(sample_directory, directory, dirs_exist_ok=True)
        for block in read_code_blocks(page):
            if block.title:
                (directory / block.title).write_text(block.code, encoding="utf-8")
        return directory

    return create_directory


def run_python_examples(page, directory):
    """Run each titled block as a script, and the untitled blocks as one. Return each script's stdout by file name."""
    blocks = read_code_blocks(page, "python")
    script_names = [block.title for block in blocks if block.title]
    if untitled_code := [block.code for block in blocks if not block.title]:
        (directory / "untitled.py").write_text("\n".join(untitled_code), encoding="utf-8")
        script_names.append("untitled.py")
    outputs = {}
    for name in script_names:
        process = run_python("-m", "tests.examples.run_script", name, cwd=directory)
        assert process.returncode == 0, f"{name}: {process.stderr[-3000:]}"
        outputs[name] = process.stdout
    return outputs


@pytest.fixture(scope="module")
def command_failures(create_working_directory, tmp_path_factory):
    """Run each block of commands in its own directory. Return the failures by block name."""
    directories = {}
    jobs = {}
    for name, block in COMMAND_BLOCKS.items():
        directory = create_working_directory(block.page)
        if "train mine.yaml" in block.code:
            (directory / "mine.yaml").write_text(read_code_blocks(block.page, "yaml")[0].code)
        if "handgcn export" not in block.code:
            shutil.copy(find_shipped_export("hp_gcn_live"), directory / "gestures.onnx")
        if "handgcn record" in block.code:
            shutil.rmtree(directory / "clips")
        directories[name] = str(directory)
        jobs[str(directory)] = find_commands(block)
    jobs_path = tmp_path_factory.mktemp("jobs") / "jobs.json"
    jobs_path.write_text(json.dumps(jobs))
    # PyTorch compiles nothing, so it finishes a few steps soonest.
    process = run_python("-m", "tests.examples.run_commands", jobs_path, KERAS_BACKEND="torch")
    assert process.returncode == 0, process.stderr[-3000:]
    failures = json.loads(process.stdout)
    return {name: failures[directory] for name, directory in directories.items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_has_a_known_language(page):
    blocks = read_code_blocks(page)
    assert 2 * len(blocks) == page.read_text(encoding="utf-8").count("```")
    assert {block.language for block in blocks} <= {"python", "sh", "yaml", "toml", "json", "text", "diagram"}


@pytest.mark.parametrize("name", COMMAND_BLOCKS)
def test_commands_succeed(command_failures, name):
    assert not command_failures[name], "\n".join(command_failures[name])


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=lambda page: page.name)
def test_python_examples_succeed(page, create_working_directory, find_recorded):
    directory = create_working_directory(page)
    if any("hand_landmarker.task" in block.code for block in read_code_blocks(page, "python")):
        shutil.copy(find_recorded("inputs/hand_landmarker.task"), directory)
    assert run_python_examples(page, directory)


def test_network_guide_gives_the_same_result_in_python_and_on_the_command_line(create_working_directory):
    directory = create_working_directory(NETWORK_GUIDE)
    outputs = run_python_examples(NETWORK_GUIDE, directory)
    assert (directory / "my_net.py").read_text().count("\n") < 30
    assert re.search(r"seed_2 .*\nmean .*standard deviation .*all 3 runs", outputs["train.py"])
    assert outputs["use.py"].split()[1:] == ["(1,", "16)"]
    assert zoo.OnnxClassifier(directory / "mine.onnx").labels == ["back", "next"]
    train_command = find_commands(read_code_blocks(NETWORK_GUIDE, "sh")[0])[0]
    assert run_cli(*shlex.split(train_command)[1:], cwd=directory).stdout == outputs["train.py"]
