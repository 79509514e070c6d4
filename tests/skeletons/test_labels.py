import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.labels import check_label_as_file_name
from handgcn_zoo.skeletons.recording import Recording, Span

COMPOSED = "caf\u00e9"
DECOMPOSED = "cafe\u0301"
LATIN_1_NAME = b"caf\xe9".decode(errors="surrogateescape")
CLIPS = zoo.datasets.synthetic(3, ["grab"]).clips


def test_composed_and_decomposed_forms_are_one_label():
    dataset = GestureDataset(CLIPS, [COMPOSED, DECOMPOSED, "tea"])
    assert dataset.labels == [COMPOSED, "tea"]
    assert dataset.targets.tolist() == [0, 0, 1]
    assert GestureDataset(CLIPS, [COMPOSED] * 3, ["tea", DECOMPOSED]).targets.tolist() == [1, 1, 1]
    assert ModelSpec(architecture="hp_gcn", labels=[DECOMPOSED, "tea"]).labels == (COMPOSED, "tea")
    assert Recording(CLIPS[0][:, None], gestures=[Span(DECOMPOSED, 0, 5)]).gestures == ((COMPOSED, 0, 5),)


@pytest.mark.parametrize(
    "arguments", [{"targets": [LATIN_1_NAME] * 3}, {"subjects": [LATIN_1_NAME] * 3}, {"name": LATIN_1_NAME}]
)
def test_a_dataset_rejects_text_that_is_not_utf8(arguments):
    with pytest.raises(zoo.HandGCNError, match=r"'caf\\udce9' is not valid UTF-8"):
        GestureDataset(CLIPS, **{"targets": ["a"] * 3} | arguments)


@pytest.mark.parametrize("label", ["con", "NUL.txt", "com1", "wave.", "wave ", "a/b", "a\\b", "c:", "a?", ".a", " "])
def test_reserved_file_names_are_rejected(label):
    with pytest.raises(zoo.HandGCNError, match="cannot name a directory"):
        check_label_as_file_name(label)


@pytest.mark.parametrize("label", ["console", "swipe left", "v1.5", COMPOSED])
def test_ordinary_file_names_are_accepted(label):
    assert check_label_as_file_name(label) is None
