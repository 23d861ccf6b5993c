"""Run these under NUMBA_BOUNDSCHECK=1 too: an invalid index then raises IndexError."""

import io
import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import algos
from algos.comparison.candidates import MODELS
from algos.errors import InputError
from algos.persistence import serialize_model
from tests.support.comparisons import fit_model, make_mixed_columns, write_columns


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    return write_columns(tmp_path_factory.mktemp("t") / "t.csv", **make_mixed_columns(labels="abc"))


@pytest.fixture(scope="module")
def model(table_path):
    return fit_model(table_path, "forest", ["forest.n_estimators=3", "forest.max_depth=3"])


@pytest.fixture
def load_bytes(tmp_path):
    def load(content):
        (tmp_path / "m.model").write_bytes(content)
        return algos.load_model(tmp_path / "m.model")

    return load


def read_members(model):
    with zipfile.ZipFile(io.BytesIO(serialize_model(model))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def encode_array(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("labels", ["ab", "abc", ""])
@pytest.mark.parametrize("name", MODELS)
def test_loaded_model_predicts_as_the_saved_one(tmp_path, load_bytes, name, labels):
    path = write_columns(tmp_path / "t.csv", **make_mixed_columns(100, labels=tuple(labels)))
    saved = fit_model(path, name if labels or name != "adaboost" else "forest")
    loaded = load_bytes(serialize_model(replace(saved, command="stumpwork fit")))
    X = saved.schema.transform(path).X
    np.testing.assert_array_equal(loaded.predictor.predict(X), saved.predictor.predict(X))
    assert (loaded.schema, loaded.classes, loaded.scores) == (
        saved.schema,
        saved.classes,
        saved.scores,
    )
    assert serialize_model(replace(loaded, command="")) == serialize_model(saved)


def test_truncated_file_is_rejected(model, load_bytes):
    content = serialize_model(model)
    for length in range(0, len(content), 23):
        with pytest.raises(InputError, match="cannot load the model"):
            load_bytes(content[:length])


def test_file_with_a_changed_byte_is_rejected_or_unaffected(model, load_bytes, table_path):
    content, rng = serialize_model(model), np.random.default_rng(0)
    for _ in range(500):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] ^= rng.integers(1, 256)
        try:
            loaded = load_bytes(damaged)
        except InputError:
            continue
        assert serialize_model(loaded) == content


def test_mutated_arrays_are_rejected_or_predict_valid_probabilities(model, load_bytes, table_path):
    members, rng, X = (
        read_members(model),
        np.random.default_rng(0),
        model.schema.transform(table_path).X,
    )
    names, outcomes = [name for name in members if name.endswith(".npy")], set()
    for name in names * 50:
        array = np.load(io.BytesIO(members[name]))
        values = np.array([-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 14, 15, 255, 2**31 - 1, 2**62])
        values = np.append(values, [np.nan, np.inf]) if array.dtype.kind == "f" else values
        array.flat[rng.integers(array.size)] = rng.choice(values).astype(array.dtype)
        array = array[:-1] if rng.random() < 0.05 else array
        try:
            loaded = load_bytes(write_archive(members | {name: encode_array(array)}))
        except InputError:
            outcomes.add("rejected")
        else:
            outcomes.add("loaded")
            assert loaded.predictor.predict(X).sum(axis=1) == pytest.approx(1)
    assert outcomes == {"rejected", "loaded"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("nodes/left", 0),
        ("nodes/left", 14),
        ("nodes/feature", 3),
        ("nodes/feature", -2),
        ("nodes/category_set", 9),
        ("nodes/first_proportion", 99),
        ("proportions/label", 3),
        ("outputs", 3),
        ("offsets", -1),
    ],
)
def test_index_out_of_range_is_rejected_by_name(model, load_bytes, name, value):
    members = read_members(model)
    array = np.full_like(np.load(io.BytesIO(members[f"{name}.npy"])), value)
    with pytest.raises(InputError, match=f"{name} has a value out of range"):
        load_bytes(write_archive(members | {f"{name}.npy": encode_array(array)}))


@pytest.mark.parametrize(
    "value", [None, True, -1, 2.5, 10**400, "\x1b", [[]], {"a": "b"}], ids=lambda v: repr(v)[:9]
)
def test_invalid_metadata_is_rejected(model, load_bytes, value):
    members = read_members(model)
    metadata = json.loads(members["model.json"])
    for key in metadata:
        with pytest.raises(InputError, match="cannot load the model"):
            load_bytes(write_archive(members | {"model.json": json.dumps(metadata | {key: value})}))


def test_other_contents_are_rejected_with_their_cause(model, load_bytes):
    members = read_members(model)
    newer = json.dumps(json.loads(members["model.json"]) | {"version": 2})
    huge_shape = members["weights.npy"].replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }")
    for content, expected in [
        (pickle.dumps([1]), "not a model file"),
        (write_archive(members | {"model.json": newer}), "format version 2"),
        (write_archive(members | {"model.json": "[" * 500_000}), "damaged"),
        (write_archive(members | {"weights.npy": huge_shape}), "damaged"),
        (write_archive(members | {"weights.npy": encode_array(np.array([{}] * 3))}), "dtype <f8"),
        (write_archive(members, zipfile.ZIP_BZIP2), "stored or deflated"),
        (write_archive(members | {"weights.npy": bytes(10**8)}, zipfile.ZIP_DEFLATED), "exceed"),
    ]:
        with pytest.raises(InputError, match=expected):
            load_bytes(content)
