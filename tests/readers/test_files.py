import functools
import itertools
import json
import pickle
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.readers import file_formats, loading, table_parser
from handgcn_zoo.skeletons.graph import MEDIAPIPE_JOINTS
from tests.support import as_mediapipe, write_table

read_clip = functools.partial(zoo.read_clip, mirrored=False)
read_recording = functools.partial(loading.read_recording, mirrored=False)
POINTS = as_mediapipe(create_synthetic_clip("rotation_cw")[::4]).astype(float).round(6)
SECOND_HAND = np.repeat(POINTS[:1], len(POINTS), axis=0) + np.array([0.3, 0, 0])
ROWS = POINTS.reshape(len(POINTS), -1)
NAMES = [f"{axis}{joint}" for joint in range(21) for axis in "xyz"]
EXPECTED = read_clip(POINTS)
EXPECTED_TWO_HANDS = read_clip(np.stack([POINTS, SECOND_HAND], axis=1), hands=2)


def assert_reads_as(source, expected=EXPECTED, **options):
    np.testing.assert_allclose(read_clip(source, **options), expected, atol=1e-5)


def create_long_rows(hands):
    indices = itertools.product(range(len(POINTS)), hands, range(21))
    return [(frame, label, joint, *points[frame, joint]) for frame, (label, points), joint in indices]


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    header=st.sampled_from([None, NAMES, [name.upper() for name in NAMES], [str(n) for n in range(63)]]),
    flags=st.sets(st.sampled_from(["title", "index", "blank", "decimal comma", "trailing", "quoted", "label"])),
)
def test_table_is_independent_of_delimiter_encoding_and_header(
    tmp_path_factory, delimiter, newline, encoding, header, flags
):
    cells = np.strings.mod("%.6f", ROWS)
    if "decimal comma" in flags and ("," not in delimiter or "quoted" in flags):
        cells = np.strings.replace(cells, ".", ",")
    rows = cells.tolist()
    if "index" in flags:
        rows = [[str(index), *row] for index, row in enumerate(rows)]
        header = ["frame", *header] if header else None
    if "label" in flags:
        rows = [[*row, "wave"] for row in rows]
        header = [*header, "label"] if header else None
    if header:
        rows = [header, *rows]
    cell_format = '"{}"' if "quoted" in flags else "{}"
    lines = [delimiter.join(map(cell_format.format, row)) for row in rows]
    if "trailing" in flags:
        lines = [line + delimiter for line in lines]
    if "blank" in flags:
        lines = [*lines[:4], "", delimiter * 62, *lines[4:], "", ""]
    if "title" in flags:
        lines = ["Übung 3: my wave", "", *lines]
    path = tmp_path_factory.mktemp("table") / "clip.CSV"
    path.write_bytes(newline.join(lines).encode(encoding))
    assert_reads_as(path)


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        [f"landmark_{axis}_{joint + 1}" for joint in range(21) for axis in "xyz"],
        [f"{name}.{axis}" for name in MEDIAPIPE_JOINTS for axis in "xyz"],
    ],
)
def test_named_columns_are_read_in_any_order(tmp_path, names):
    order = np.random.default_rng(0).permutation(63)
    rows = np.column_stack([ROWS[:, order], np.ones((len(ROWS), 2))])
    assert_reads_as(write_table(tmp_path / "a.csv", rows, [names[i] for i in order] + ["face_x", "face_y"]))


def test_a_column_named_z_is_depth_even_where_it_looks_like_a_confidence(tmp_path):
    points = POINTS + np.array([0, 0, 0.5])
    write_table(tmp_path / "a.csv", points.reshape(len(points), -1), NAMES)
    assert_reads_as(tmp_path / "a.csv")


def test_a_quoted_cell_may_hold_a_line_break(tmp_path):
    notes = ['"she said ""again"",\r\nso we did"', *[""] * (len(ROWS) - 1)]
    rows = [",".join([note, *map(str, row)]) for note, row in zip(notes, ROWS, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join([",".join(["note", *NAMES]), *rows]))
    assert_reads_as(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("cell", "number", "is_text"),
    [
        *[(cell, 0.5, False) for cell in ("0.5", ".5", "+0.5", "00.5", "5E-1", " 0.5 ", "0,5")],
        *[(cell, np.nan, False) for cell in ("", "nan", "-nan", "null", "#N/A")],
        *[(cell, np.nan, True) for cell in ("true", "[1]", "[]", "{}", "1,2,3", "1 2", "1_2")],
        ("1e999", np.inf, False),
        ("1" + "0" * 30, 1e30, False),
    ],
)
def test_cell_is_parsed_as_number_missing_or_text(cell, number, is_text):
    table = table_parser.parse_table(f"1;2;3\n4;5;{cell}\n7;8;9\n".encode())
    np.testing.assert_array_equal(table.numbers, [[1, 2, 3], [4, 5, number], [7, 8, 9]])
    assert table.widths.tolist() == [3, 3, 3]
    assert np.argwhere(table.is_text).tolist() == ([[1, 2]] if is_text else [])


def test_ragged_rows_of_one_hand_or_two(tmp_path):
    rows = [[*SECOND_HAND[n].ravel(), *row] if n % 3 == 0 else row for n, row in enumerate(ROWS)]
    actual = read_clip(write_table(tmp_path / "a.csv", rows))
    np.testing.assert_allclose(actual - actual[0, 0], EXPECTED - EXPECTED[0, 0], atol=1e-3)


@pytest.mark.parametrize("labels", [("Left", "Right"), ("Right", "Right"), (0, 1)])
def test_long_tables(tmp_path, labels):
    header = ["Frame", "Hand", "Landmark", "X", "Y", "Z"]
    rows = create_long_rows(list(zip(labels, (POINTS, SECOND_HAND), strict=True)))
    assert_reads_as(write_table(tmp_path / "long.csv", rows, header), EXPECTED_TWO_HANDS, hands=2)
    pl.DataFrame(rows, header, orient="row").write_parquet(tmp_path / "long.parquet")
    assert_reads_as(tmp_path / "long.parquet", EXPECTED_TWO_HANDS, hands=2)


def test_skipped_frame_numbers_are_gaps_and_times_give_the_rate(tmp_path):
    rows = [(n + 7, 50 * n, *row) for n, row in enumerate(ROWS) if n != 4]
    recording = read_recording(write_table(tmp_path / "a.csv", rows[::-1], ["frame", "timestamp_ms", *NAMES]))
    assert np.flatnonzero(np.isnan(recording.frames[:, 0, 0, 0])).tolist() == [4]
    assert recording.fps == pytest.approx(20)


@pytest.mark.parametrize(
    ("name", "timestamps", "fps"),
    [
        ("t", np.delete(np.arange(91), 5), None),
        ("timestamp", np.arange(90) * 0, None),
        ("timestamp", 1_700_000_000 + (np.arange(90) + 7) // 25, 25),
        ("timestamp", np.arange(90) * 400_000, 25),
        ("timestamp", np.arange(90) * 40_000, 25),
        ("time_us", np.arange(90) * 400_000, 2.5),
        ("time", np.arange(90) * 40, 25),
        ("time", np.arange(90) / 5, 5),
        ("seconds", np.arange(90) * 4, 0.25),
        ("time_s", np.arange(90) * 40, 0.025),
    ],
)
def test_times_in_any_unit_and_counters(tmp_path, name, timestamps, fps):
    rows = [(str(timestamp), *ROWS[n % len(ROWS)]) for n, timestamp in enumerate(timestamps)]
    assert read_recording(write_table(tmp_path / "a.csv", rows, [name, *NAMES])).fps == pytest.approx(fps)


def test_numpy_json_and_parquet(tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    np.savez(tmp_path / "a.npz", clip=ROWS, label=3)
    (tmp_path / "a.json").write_text(json.dumps([None, [], *POINTS.tolist()]), encoding="utf-8-sig")
    (tmp_path / "b.json").write_text(json.dumps({"label": "x", "frames": ROWS.tolist()}))
    (tmp_path / "c.json").write_text(json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS]))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, ROWS.tolist())))
    pl.DataFrame(ROWS, NAMES).write_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        assert_reads_as(path)


@pytest.mark.parametrize("result_type", [dict, SimpleNamespace])
def test_mediapipe_results(tmp_path, result_type):
    def create_hand(points):
        return [result_type(x=x, y=y, z=z) for x, y, z in points.tolist()]

    results = [result_type(hand_landmarks=[])]
    for index, hands in enumerate(zip(POINTS, SECOND_HAND, strict=True)):
        reported_hands = hands[::-1] if index % 2 else hands
        results.append(result_type(hand_landmarks=list(map(create_hand, reported_hands))))
    assert_reads_as(results, EXPECTED_TWO_HANDS, hands=2)
    (tmp_path / "a.json").write_text(json.dumps(results, default=vars).replace("hand_landmarks", "handLandmarks"))
    assert_reads_as(tmp_path / "a.json", EXPECTED_TWO_HANDS, hands=2)


def encode_csv(rows, header=""):
    lines = [",".join(map(str, row)) for row in rows]
    return (header + "\n".join(lines)).encode()


HEADER = ",".join(NAMES) + "\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"\n \n", "empty"),
        ("a.csv", HEADER.encode(), "no row holds"),
        ("a.csv", encode_csv(ROWS * np.nan), "NaN"),
        ("a.csv", encode_csv(ROWS * 0), "zeros"),
        ("a.csv", encode_csv([*ROWS[:11], ROWS[11, :62], *ROWS[12:]]), "line 12: 62 numbers"),
        ("a.csv", encode_csv([*ROWS[:5], [*ROWS[5], 0.5]]), "line 6: 64 numbers"),
        ("a.csv", encode_csv([*ROWS[:5], ROWS[5, :2]], HEADER), "line 7: 2 numbers"),
        ("a.csv", encode_csv([ROWS[0], ["oops", *ROWS[1, 1:]], ROWS[2]]), 'line 2: "oops"'),
        ("a.csv", encode_csv(create_long_rows([(0, POINTS)])[:-4], "frame,hand,landmark,x,y,z\n"), "17 of 21"),
        ("a.csv", encode_csv([(0, *row) for row in ROWS], "frame," + HEADER), "one clip"),
        ("a.csv", encode_csv(ROWS[:, :62], ",".join(NAMES[:62]) + "\n"), "20 whole joints"),
        ("a.csv", encode_csv([["#DIV/0!", *ROWS[0, 1:]], *ROWS[1:]], HEADER), 'line 2: "#DIV/0!"'),
        ("a.csv", encode_csv([["", *row[1:]] for row in ROWS], HEADER), "column 1 is empty"),
        ("a.csv", encode_csv([ROWS[0], ['"0.5', *ROWS[1, 1:]], ROWS[2]]), "line 2: a quotation mark is never closed"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0", "no text file"),
        ("a.npy", pickle.dumps(POINTS), "pickle"),
        ("a.npy", b"\x93NUMPY\x01\x00", "truncated"),
        ("a.npz", b"PK\x03\x04", "truncated"),
        ("a.parquet", b"PAR1", "truncated"),
        ("a.json", json.dumps(ROWS.tolist()).encode()[:-40], "truncated"),
        ("a.json", b'{"a": 1}', "list of frames"),
        ("a.json", b"[" * 100_000, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_file_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(zoo.HandGCNError, match=f"{re.escape(str(tmp_path / name))}.*{message}"):
        read_clip(tmp_path / name)


def test_object_arrays_and_oversized_files_are_rejected(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(zoo.HandGCNError, match="pickle"):
        read_clip(tmp_path / "a.npy")
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(file_formats.MAX_FILE_BYTES + 1)
    with pytest.raises(zoo.HandGCNError, match="limit"):
        read_clip(tmp_path / "big.csv")


@pytest.mark.parametrize(
    ("name", "tracked_frame_counts"),
    [
        ("tasks_results.json", [57]),
        ("long_table.csv", [64, 64]),
        ("holistic_long.parquet", [28]),
        ("two_hands_zero_filled.json", [71, 65]),
        ("webcam/grab.csv", [22]),
    ],
)
def test_recorded_files(find_recorded, name, tracked_frame_counts):
    frames = read_recording(find_recorded(f"inputs/{name}")).frames
    assert (~np.isnan(frames[..., 0, 0])).sum(axis=0).tolist() == tracked_frame_counts


def test_recorded_file_with_unnamed_extras(find_recorded):
    with pytest.raises(zoo.HandGCNError, match="100 unnamed columns, which is ambiguous"):
        read_clip(find_recorded("inputs/landmarks_plus_extras.npy"))
