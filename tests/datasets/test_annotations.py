import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.skeletons.recording import Span


@pytest.fixture
def table(tmp_path):
    for seed, name in enumerate(("r0", "r1")):
        np.save(tmp_path / name, create_synthetic_clip("grab", seed)[:40])
    (tmp_path / "r0.xlsx").write_text("an unrelated file")
    return tmp_path / "truth.csv"


@pytest.mark.parametrize(
    "first_rows", ["r0,1,Tür,5,30", "r0,1.0,Tür,5,30.0", "My notes\nname,count,label\nr0,1,Tür,5,30"]
)
def test_table_may_start_with_a_header(table, first_rows):
    table.write_text(f"{first_rows}\nr1,0\n", encoding="utf-8")
    streams = zoo.datasets.annotated_streams(table)
    assert [stream.gestures for stream in streams] == [(Span("Tür", 5, 30),), ()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"r0,grab,5,30\nr1,0", "line 1: expected a name, a count"),
        (b"r0,1,grab,5,99", "does not lie within the 40 frames"),
        ("r0,1,Tür,5,30".encode("cp1252"), "line 1: its labels are not UTF-8"),
        (b"r7,1,grab,5,30", "no such recording"),
    ],
)
def test_invalid_table_is_an_error(table, content, message):
    table.write_bytes(content)
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.datasets.annotated_streams(table)


def test_streams_support_length_iteration_indexing_and_slices(table):
    table.write_text("r0,1,grab,5,30\nr1,0\n")
    streams = zoo.datasets.annotated_streams(table)
    assert len(streams) == 2
    assert [stream.name for stream in streams] == ["r0", "r1"]
    assert streams[-1].name == "r1"
    assert [stream.name for stream in streams[1:]] == ["r1"]


def test_evaluate_accepts_a_filtered_list_of_streams(table, get_export_path):
    table.write_text("r0,1,grab,5,30\nr1,2,grab,5,10,tap,20,30\n")
    streams = [stream for stream in zoo.datasets.annotated_streams(table) if stream.name == "r1"]
    evaluation = zoo.evaluate(zoo.OnnxClassifier(get_export_path("hp_gcn_live")), streams)
    assert evaluation.as_dict()["gestures"] == 2


def test_streams_have_no_clips(table):
    table.write_text("r0,1,grab,5,30\n")
    with pytest.raises(zoo.HandGCNError, match="holds unsegmented streams"):
        zoo.datasets.annotated_streams(table).create_batcher(8)
