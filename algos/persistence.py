"""The model file: a zip archive of `model.json` and `.npy` arrays. docs/models.md specifies it.

A file is untrusted. Loading runs none of it, bounds the decompressed size, and validates every
index that the prediction kernel follows.
"""

import io
import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from algos.errors import InputError
from algos.evaluation.scoring import METRICS
from algos.limits import MAX_CLASSES, MAX_MAGNITUDE
from algos.models import TreeEnsemble
from algos.runtime.cancellation import raise_if_cancelled
from algos.table_model import LINKS, LOGIT, ClassLabels, Predictor, TableModel
from algos.tables import TableSchema
from algos.tables.source import convert_path
from algos.text import replace_control_characters
from algos.trees.nodes import CATEGORY_SET, LEAF, NODE, PROPORTION, PackedTrees
from algos.trees.prediction import CLASS_OUTPUT

FORMAT_NAME, FORMAT_VERSION = "stumpwork-model", 1
METADATA_NAME = "model.json"
# The decompressed size may be at most this ratio times the file's size, plus the allowance.
MAX_COMPRESSION_RATIO, SIZE_ALLOWANCE = 100, 2**26
MAX_METADATA_SIZE = 2**26
MAX_STORED_MAGNITUDE = 1000 * MAX_MAGNITUDE
MAX_TREE_WEIGHT = 1e9

# The stored dtype of each field that prediction reads. The other fields are 0 after loading.
RECORD_FIELDS = {
    "nodes": {
        "feature": "<i4",
        "left": "<i4",
        "threshold": "<f8",
        "missing_left": "|b1",
        "is_categorical": "|b1",
        "category_set": "<u4",
        "value": "<f8",
        "proportion_count": "|u1",
        "first_proportion": "<u4",
    },
    "category_sets": {"right_bins": "<u8", "first_category": "<i4", "unseen_right": "|b1"},
    "proportions": {"label": "<u4", "fraction": "<f8"},
}
RECORD_DTYPES = {"nodes": NODE, "category_sets": CATEGORY_SET, "proportions": PROPORTION}
ENSEMBLE_FIELDS = {"outputs": "<i8", "weights": "<f8", "intercept": "<f8"}
# What zipfile, zlib, json and NumPy's header parser raise for malformed data.
PARSE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, TokenError),
    *(ValueError, TypeError, KeyError, EOFError, OSError, OverflowError, RuntimeError, SyntaxError),
)


def serialize_model(model: TableModel) -> bytes:
    """Return the contents of the model file. Equal models give equal bytes."""
    ensemble = model.predictor.ensemble
    metadata = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "model": model.name,
        "command": replace_control_characters(model.command),
        "scores": dict(model.scores),
        "link": model.predictor.link,
        "min_probability": model.predictor.min_probability,
        "class_names": model.classes.names,
        "class_values": model.classes.values,
        "positive_class": model.classes.positive_class,
        "schema": model.schema.to_dict(),
    }
    arrays = {name: (getattr(ensemble, name), dtype) for name, dtype in ENSEMBLE_FIELDS.items()}
    arrays["offsets"] = ensemble.trees.offsets, "<i8"
    for records, dtypes in RECORD_FIELDS.items():
        for field, dtype in dtypes.items():
            arrays[f"{records}/{field}"] = getattr(ensemble.trees, records)[field], dtype
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def write_member(name: str, content: bytes) -> None:
            raise_if_cancelled()
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        write_member(METADATA_NAME, json.dumps(metadata, indent=1, allow_nan=False).encode())
        for name, (array, dtype) in arrays.items():
            np.save(member := io.BytesIO(), np.ascontiguousarray(array, dtype), allow_pickle=False)
            write_member(f"{name}.npy", member.getvalue())
        _validate_sizes(archive, buffer.tell())  # never write a file that cannot be loaded
    return buffer.getvalue()


def load_model(path: str | os.PathLike[str]) -> TableModel:
    """Read a file that `stumpwork fit` wrote. Raise `InputError` if it is anything else."""
    model_path: Path = convert_path(path)
    try:
        with model_path.open("rb") as file:
            return _read_model(file)
    except OSError as error:
        raise InputError(f"cannot read {model_path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot load the model {model_path}: {error}") from None


def _read_model(file: BinaryIO) -> TableModel:
    try:
        with zipfile.ZipFile(file) as archive:
            _validate_sizes(archive, os.fstat(file.fileno()).st_size)
            metadata = json.loads(_read_member(archive, METADATA_NAME))
            _validate_version(metadata)
            return _build_model(metadata, archive)
    except InputError:
        raise
    except PARSE_ERRORS as error:
        raise InputError(f"it is damaged, or is not a model file ({str(error)[:100]})") from None


def _require(condition: object, constraint: str) -> None:
    if not condition:
        raise InputError(constraint)


def _validate_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    total_size = sum(member.file_size for member in archive.infolist())
    max_size = MAX_COMPRESSION_RATIO * file_size + SIZE_ALLOWANCE
    _require(total_size <= max_size, f"its contents exceed the limit of {max_size:,} bytes")
    is_small = archive.getinfo(METADATA_NAME).file_size <= MAX_METADATA_SIZE
    _require(is_small, f"{METADATA_NAME} exceeds the limit of {MAX_METADATA_SIZE:,} bytes")


def _validate_version(metadata: Any) -> None:
    is_model = isinstance(metadata, dict) and metadata.get("format") == FORMAT_NAME
    _require(is_model, f"the format in {METADATA_NAME} must be {FORMAT_NAME!r}")
    version = metadata.get("version")
    _require(
        type(version) is int and version == FORMAT_VERSION,
        f"it has format version {repr(version)[:20]}, but this release of stumpwork reads "
        f"version {FORMAT_VERSION}",
    )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # zipfile limits the output of only these methods to the requested size.
    is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    _require(is_bounded, f"{name} must be stored or deflated")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_array(
    archive: zipfile.ZipFile, name: str, dtype: str, row_shape: tuple[int, ...] = ()
) -> NDArray[Any]:
    """Return a copy in native byte order. Unlike `np.load`, never allocate by the header."""
    content = _read_member(archive, f"{name}.npy")
    header = io.BytesIO(content)
    _require(np.lib.format.read_magic(header) == (1, 0), f"{name} must be in .npy format 1.0")
    shape, is_fortran_order, stored_dtype = np.lib.format.read_array_header_1_0(header)
    _require(
        stored_dtype == dtype and shape and shape[1:] == row_shape and not is_fortran_order,
        f"{name} must have dtype {dtype}, C order and shape {('n', *row_shape)}",
    )
    is_boolean = stored_dtype.kind == "b"
    array = np.frombuffer(content, np.uint8 if is_boolean else dtype, offset=header.tell())
    return array.reshape(shape).astype(stored_dtype.newbyteorder("="))


def _read_records(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    record_dtype, records = RECORD_DTYPES[name], None
    for field, dtype in RECORD_FIELDS[name].items():
        values = _read_array(archive, f"{name}/{field}", dtype, record_dtype[field].shape)
        records = np.zeros(len(values), record_dtype) if records is None else records
        _require(len(values) == len(records), f"the arrays of {name} must have equal lengths")
        records[field] = values
    return np.asarray(records)


def _build_model(metadata: dict[str, Any], archive: zipfile.ZipFile) -> TableModel:
    schema, classes = TableSchema.from_dict(metadata["schema"]), _read_classes(metadata)
    _require(schema.native_categories, "schema.native_categories must be true")
    nodes, category_sets, proportions = (_read_records(archive, name) for name in RECORD_FIELDS)
    outputs, weights, intercept = (_read_array(archive, *item) for item in ENSEMBLE_FIELDS.items())
    offsets = _read_array(archive, "offsets", "<i8", (3,))
    trees = PackedTrees(nodes, category_sets, proportions, offsets)
    ensemble = TreeEnsemble(trees, outputs, weights, intercept, len(schema.features))
    _validate_ensemble(ensemble, len(schema.features))

    link, min_probability, class_count = (
        metadata["link"],
        metadata["min_probability"],
        len(classes.names),
    )
    _require(link in LINKS and (class_count or link != LOGIT), "link must match the task")
    is_log_odds = link == LOGIT and class_count == 2 and len(intercept) == 1
    _require(
        is_log_odds or len(intercept) == max(class_count, 1),
        "intercept must have a value for each output",
    )
    _require(
        0 < min_probability <= 1 / class_count if class_count else min_probability == 0,
        "min_probability must be in (0, 1 / class count], or 0 for a regression",
    )
    name, command, scores = metadata["model"], metadata["command"], metadata["scores"]
    _require(_is_text(name) and _is_text(command), "model and command must be lines of text")
    _require(
        isinstance(scores, dict)
        and scores.keys() <= METRICS.keys()
        and all(score is None or math.isfinite(score) for score in scores.values()),
        "scores must map names of metrics to numbers or null",
    )
    predictor = Predictor(ensemble, link, min_probability)
    return TableModel(name, predictor, schema, classes, scores, command)


def _read_classes(metadata: dict[str, Any]) -> ClassLabels:
    names, values = metadata["class_names"], metadata["class_values"]
    _require(
        isinstance(names, list)
        and all(map(_is_text, names))
        and 1 != len(set(names)) == len(names) <= MAX_CLASSES,
        f"class_names must be empty, or 2 to {MAX_CLASSES} distinct lines of text",
    )
    _require(
        len(values) == len(names)
        and all(map(math.isfinite, values))
        and values == sorted(set(values)),
        "class_values must be an increasing number for each class",
    )
    positive_class = metadata["positive_class"]
    _require(
        type(positive_class) is int and positive_class in (0, 1), "positive_class must be 0 or 1"
    )
    return ClassLabels(tuple(names), tuple(map(float, values)), positive_class)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value == replace_control_characters(value)


def _require_range(name: str, values: NDArray[Any], minimum: Any, maximum: Any) -> None:
    """The limits are inclusive, and may be arrays. NaN is out of range."""
    _require(((values >= minimum) & (values <= maximum)).all(), f"{name} has a value out of range")


def _validate_ensemble(ensemble: TreeEnsemble, feature_count: int) -> None:
    """Check that every path ends at a leaf, and that every index is within its array."""
    nodes, category_sets, proportions, offsets = ensemble.trees
    output_count, totals = len(ensemble.intercept), [*map(len, ensemble.trees[:3])]
    _require(
        len(offsets) - 1 == len(ensemble.outputs) == len(ensemble.weights),
        "offsets, outputs and weights must agree on the tree count",
    )
    _require_range("offsets", offsets, 0, np.minimum(totals, 2**31 - 1))
    sizes = np.diff(offsets, axis=0)
    _require(
        not offsets[0].any() and (offsets[-1] == totals).all() and (sizes >= [1, 0, 0]).all(),
        "offsets must divide the arrays into trees of at least one node",
    )
    _require_range("outputs", ensemble.outputs, CLASS_OUTPUT, output_count - 1)
    _require_range("weights", ensemble.weights, 0, MAX_TREE_WEIGHT)
    _require_range("intercept", ensemble.intercept, -MAX_STORED_MAGNITUDE, MAX_STORED_MAGNITUDE)
    _require_range("nodes/value", nodes["value"], -MAX_STORED_MAGNITUDE, MAX_STORED_MAGNITUDE)
    _require_range("nodes/feature", nodes["feature"], LEAF, feature_count - 1)
    _require_range("category_sets/first_category", category_sets["first_category"], 0, 2**31)
    _require_range("proportions/label", proportions["label"], 0, output_count - 1)
    _require_range("proportions/fraction", proportions["fraction"], 0, 1 + 1e-9)

    tree_indices = np.repeat(np.arange(len(sizes)), sizes[:, 0])
    splits = np.flatnonzero(nodes["feature"] != LEAF)
    trees = tree_indices[splits]
    # Children come after their parent, so there is no cycle.
    first_children = splits - offsets[trees, 0] + 1
    _require_range("nodes/left", nodes["left"][splits], first_children, sizes[trees, 0] - 2)
    is_categorical = nodes["is_categorical"][splits]
    set_indices, set_counts = nodes["category_set"][splits], sizes[trees, 1]
    _require_range(
        "nodes/category_set", set_indices[is_categorical], 0, set_counts[is_categorical] - 1
    )

    is_class_leaf = (nodes["feature"] == LEAF) & (ensemble.outputs == CLASS_OUTPUT)[tree_indices]
    counts = nodes["proportion_count"]
    _require_range(
        "nodes/value", nodes["value"][is_class_leaf & (counts == 0)], 0, output_count - 1
    )
    leaves = np.flatnonzero(is_class_leaf & (counts > 0))
    max_starts = sizes[tree_indices[leaves], 2] - counts[leaves]
    _require_range("nodes/first_proportion", nodes["first_proportion"][leaves], 0, max_starts)
