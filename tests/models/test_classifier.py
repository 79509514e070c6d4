import json

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.models.loading import rebuild_model
from tests.support import run_python

CLIPS = zoo.datasets.synthetic(1).clips
SMALL_ARGUMENTS = {
    "st_gcn": {"width": 8, "blocks": 3, "streams": ["joint", "bone", "motion"]},
    "hg_gcn": {"width": 8, "blocks": 3, "framing": "pad"},
    "hp_gcn": {"widths": (8, 8), "hands": 2},
}


def compute_probabilities(model, clips=CLIPS):
    return np.array([result.probabilities for result in model.classify_batch(clips)])


def test_td_gcn_has_the_authors_number_of_parameters():
    assert zoo.create("td_gcn", num_classes=28).count_trainable() == 1_359_814


@pytest.mark.backend
@pytest.mark.parametrize("architecture", SMALL_ARGUMENTS)
def test_presets_and_keras_files_round_trip(architecture, tmp_path):
    model = zoo.create(architecture, labels=["a", "$ß|", "c"], frames=9, **SMALL_ARGUMENTS[architecture])
    rng = np.random.default_rng(0)
    model.set_weights([weight + np.float32(rng.uniform(0, 0.01, weight.shape)) for weight in model.get_weights()])
    model.save_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for loaded in (zoo.load(tmp_path / "preset"), zoo.load(tmp_path / "model.keras")):
        assert loaded.spec.model_dump_json() == model.spec.model_dump_json()
        for actual, expected in zip(loaded.get_weights(), model.get_weights(), strict=True):
            np.testing.assert_array_equal(actual, expected)
    np.testing.assert_allclose(compute_probabilities(loaded), compute_probabilities(model), atol=1e-6)


@pytest.mark.backend
def test_a_clip_does_not_depend_on_its_batch(lite_model):
    single_result = lite_model.classify(CLIPS[3])
    batch_results = lite_model.classify_batch([*CLIPS * 4, CLIPS[3]])
    assert (len(batch_results), batch_results[-1].label) == (37, single_result.label)
    np.testing.assert_allclose(batch_results[-1].probabilities, single_result.probabilities, atol=1e-5)
    keras_output = lite_model.predict(zoo.resample(CLIPS[3], lite_model.frames)[None], verbose=0)
    np.testing.assert_allclose(keras_output[0], single_result.probabilities, atol=1e-5)
    assert lite_model.classify_batch([]) == []


@pytest.mark.backend
def test_a_clip_of_another_length_is_an_error_even_after_a_valid_one():
    model = zoo.create("st_gcn", 2, width=4, blocks=1, frames=8)
    model.predict(CLIPS[0][None, :8], verbose=0)
    with pytest.raises(ValueError, match=r"expected shape=\(None, 8, 22, 3\)|zoo.resample"):
        model.predict(CLIPS[0][None, :9], verbose=0)


@pytest.mark.backend
def test_two_hand_models_take_one_hand_weights(lite_model):
    two_hand_model = zoo.load("hp_gcn_lite_shrec14", hands=2)
    np.testing.assert_allclose(compute_probabilities(two_hand_model), compute_probabilities(lite_model), atol=1e-5)
    pair = np.stack([CLIPS[0][:40], CLIPS[4][:40] + np.float32([0.4, 0, 0])], axis=1)
    both, swapped, first = compute_probabilities(two_hand_model, [pair, pair[:, ::-1], pair[:, 0]])
    np.testing.assert_allclose(both, swapped, atol=1e-5)
    assert np.abs(both - first).max() > 0.05


def test_14_classes_are_the_sums_of_the_28(lite_model):
    pairs = compute_probabilities(zoo.load("hp_gcn_lite_shrec28")).reshape(-1, 14, 2)
    np.testing.assert_allclose(compute_probabilities(lite_model), pairs.sum(axis=-1), atol=1e-6)


def test_fusion_is_the_weighted_mean_of_the_logits():
    model = zoo.create("st_gcn", 3, width=4, blocks=1, frames=8, streams={"joint": 3, "motion": 1})
    x = np.stack([model.prepare(clip) for clip in CLIPS])
    joint, motion, fused = (
        keras.ops.convert_to_numpy(model.logit_model(streams)(x)) for streams in (["joint"], ["motion"], None)
    )
    np.testing.assert_allclose(fused, 0.75 * joint + 0.25 * motion, atol=1e-5)


@pytest.mark.backend
@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_agrees(lite_model, policy):
    keras.config.set_dtype_policy(policy)
    try:
        mixed = rebuild_model(lite_model)
    finally:
        keras.config.set_dtype_policy("float32")
    assert 0 < np.abs(compute_probabilities(mixed) - compute_probabilities(lite_model)).max() < 0.05


@pytest.mark.backend
def test_flops_agree_with_pytorchs_counter():
    if keras.backend.backend() != "torch":
        pytest.skip("compares with PyTorch's own counter")
    from torch.utils.flop_counter import FlopCounterMode

    model = zoo.create("stda_gcn", 5, width=8, frames=8)
    with FlopCounterMode(display=False) as counter:
        model(np.ones((1, 8, 22, 3), np.float32))
    assert model.count_flops() == counter.get_total_flops()


def test_backends_agree_after_a_reload_in_a_new_process(tmp_path):
    model = zoo.load("stda_gcn_shrec14_joint")
    model.save(tmp_path / "x.keras")
    x = np.stack([model.prepare(clip) for clip in CLIPS])
    np.save(tmp_path / "x.npy", x)
    expected = model.predict(x, verbose=0)
    np.testing.assert_allclose(model.predict(x[2:3], verbose=0), expected[2:3], atol=1e-4)
    script = (
        "import handgcn_zoo, keras, numpy\n"
        "print(keras.models.load_model('x.keras').predict(numpy.load('x.npy'), verbose=0).tolist())"
    )
    for backend in ("tensorflow", "jax", "torch"):
        process = run_python("-c", script, cwd=tmp_path, KERAS_BACKEND=backend)
        assert process.returncode == 0, process.stderr
        np.testing.assert_allclose(json.loads(process.stdout), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architecture": "stgcn", "num_classes": 3}, 'Did you mean "st_gcn"'),
        ({"architecture": "st_gcn"}, "num_classes"),
        ({"architecture": "st_gcn", "num_classes": 3, "depth": 2}, 'unknown key "depth"'),
        ({"architecture": "st_gcn", "num_classes": 3, "hands": 3}, "hands"),
        ({"architecture": "hp_gcn", "num_classes": 3, "streams": ["bone"]}, "no other stream"),
    ],
)
def test_invalid_arguments_are_errors(arguments, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        zoo.create(**arguments)


def test_a_model_that_reads_metres_refuses_millimetres():
    with pytest.raises(zoo.HandGCNError, match="reads metres"):
        zoo.create("hg_gcn", 2, width=4, blocks=1).classify(1000 * CLIPS[0])


@pytest.mark.backend
def test_embeddings_and_logits_reproduce_the_probabilities(lite_model):
    weights = lite_model.get_member_weights("joint")
    x = np.stack([lite_model.prepare(clip) for clip in CLIPS])
    class_logits = lite_model.embed(CLIPS) @ weights["head/kernel"] + weights["head/bias"]
    embedding_scores = np.exp(class_logits).reshape(-1, 14, 2).sum(axis=-1)
    logit_scores = np.exp(lite_model.logit_model().predict(x, verbose=0))
    for scores in (embedding_scores, logit_scores):
        np.testing.assert_allclose(
            scores / scores.sum(axis=1, keepdims=True), compute_probabilities(lite_model), atol=1e-5
        )
    assert lite_model.embed([]).shape == (0, 128)


@pytest.mark.backend
def test_training_drops_stored_results_and_frozen_layers_round_trip(tmp_path):
    model = zoo.load("hp_gcn_lite_shrec14")
    for layer in model.get_member_network("joint").layers[:-1]:
        layer.trainable = False
    model.save(tmp_path / "before.keras")
    loaded = zoo.load(tmp_path / "before.keras")
    assert (loaded.provenance, loaded.count_trainable()) == (model.provenance, 129 * 28)
    assert loaded.provenance.results
    loaded.compile("sgd", "sparse_categorical_crossentropy")
    loaded.train_on_batch(loaded.prepare(CLIPS[0])[None], np.array([5]))
    loaded.save_preset(tmp_path / "after")
    after = zoo.load(tmp_path / "after").provenance
    assert (after.results, after.recipe, after.settings, after.seen) == ((), None, {}, model.provenance.seen)
    assert "96." not in (tmp_path / "after" / "README.md").read_text()


def test_unnamed_classes_are_scored_in_the_datasets_order_clip_by_clip(tmp_path):
    model = zoo.create("st_gcn", 2, width=4, blocks=1)
    data = zoo.datasets.synthetic(1, ["grab", "shake"])
    model.get_member_network("joint").get_layer("head").bias.assign(np.float32([0, 99]))
    zoo.evaluate(model, data).save_predictions(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split()[1:] == ["0,grab,shake,1.0", "1,shake,shake,1.0"]
