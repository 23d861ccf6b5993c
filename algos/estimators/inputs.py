"""Conversion of data frames, sparse matrices and categorical columns to a float64 matrix."""

import contextlib
import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from algos.arrays import Floats
from algos.errors import InputError
from algos.limits import MAX_CELLS

UNSEEN_CODE = -1.0

type Column = NDArray[Any]  # float64 with NaN for missing values, or objects with None
type Codes = dict[Any, float]  # a column's labels, in sorted order, and their codes


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """The encoding of each input column, learned from the training rows.

    With `one_hot`, each category has an indicator column, and so has None if it occurred in
    training. Any other value is NaN in all of them, which a tree sends to its heavier child.
    """

    names: Sequence[Any]
    codes: Sequence[Codes | None]  # None for a numeric column
    one_hot: bool

    @property
    def widths(self) -> list[int]:
        """The number of matrix columns for each input column."""
        return [len(codes) if codes and self.one_hot else 1 for codes in self.codes]

    @property
    def category_counts(self) -> tuple[int, ...]:
        if self.one_hot:
            return (0,) * sum(self.widths)
        return tuple(len(codes or ()) for codes in self.codes)

    def encode(self, columns: Sequence[Column]) -> Floats:
        widths = self.widths
        shape = len(columns[0]), sum(widths)
        if shape[1] > len(columns):
            widest = self.names[widths.index(max(widths))]
            cause = f"X with one column for each of the {max(widths):,} categories of {widest!r}"
            _validate_cell_count(shape, cause)
        matrix, start = np.empty(shape, order="F"), 0
        for name, column, codes, width in zip(self.names, columns, self.codes, widths, strict=True):
            block, start = matrix[:, start : start + width], start + width
            if codes is None:
                block[:, 0] = _convert_numbers(column, name)
                continue
            missing_code = UNSEEN_CODE if self.one_hot else np.nan
            block[:, 0] = [
                codes.get(label, missing_code if label is None else UNSEEN_CODE)
                for label in _list_labels(column)
            ]
            if self.one_hot:
                is_unseen = block[:, 0] == UNSEEN_CODE
                block[:] = block[:, :1] == np.arange(width)
                block[is_unseen] = np.nan
        return matrix

    def sum_by_input_column(self, values: Floats) -> Floats:
        """Return the sum of `values`, one for each matrix column, over each input column."""
        return np.add.reduceat(values, np.cumsum([0, *self.widths[:-1]]))


def fit_encoder(
    X: Any, categorical_features: Any, one_hot: bool
) -> tuple[ColumnEncoder, Floats] | None:
    """Return the encoder of `X` and the encoded matrix, or None if `X` needs no encoding."""
    from_dtype = isinstance(categorical_features, str) and categorical_features == "from_dtype"
    is_declared = not from_dtype and categorical_features is not None
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    dtypes = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else []
    if not is_declared and all(dtype.is_numeric() for dtype in dtypes):
        return None
    columns = read_columns(X)
    names = frame.columns if dtypes else range(len(columns))
    if is_declared:
        mask = _resolve_categorical_mask(categorical_features, names)
    else:
        mask = [from_dtype and dtype in (nw.Categorical, nw.Enum) for dtype in dtypes]
    codes: list[Codes | None] = []
    for index, name in enumerate(names):
        if not mask[index]:
            with contextlib.suppress(InputError):  # a column of text is categorical
                columns[index] = _convert_numbers(columns[index], name)
        is_numeric = not mask[index] and columns[index].dtype != object
        codes.append(None if is_numeric else _assign_codes(columns[index], name, one_hot))
    encoder = ColumnEncoder(names, codes, one_hot)
    return encoder, encoder.encode(columns)


def read_columns(X: Any) -> list[Column]:
    """Return the columns of a data frame or of a two-dimensional array."""
    if type(X) is not np.ndarray:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return [_read_series(series) for series in frame.iter_columns()]
        X = np.array(X, dtype=object)  # NumPy would convert the numbers beside a string to text
    if X.ndim != 2 or X.shape[1] == 0:
        raise InputError(f"X must have shape (rows, features); got shape {X.shape}")
    return list(X.T.astype(np.float64 if X.dtype.kind in "biuf" else object, copy=False))


def densify_matrix(X: Any) -> NDArray[Any]:
    _validate_cell_count(X.shape, "the sparse matrix X")
    return np.asarray(X.toarray())


def _validate_cell_count(shape: tuple[int, ...], subject: str) -> None:
    if np.prod(shape, dtype=np.float64) > MAX_CELLS:
        raise InputError(f"{subject} has shape {shape}; the limit is {MAX_CELLS:,} cells")


def _read_series(series: nw.Series[Any]) -> Column:
    """Return a column of a data frame. Dates and durations become microseconds."""
    if series.dtype in (nw.Datetime, nw.Date):
        series = series.dt.timestamp("us")
    elif series.dtype == nw.Duration:
        series = series.dt.total_microseconds()
    is_present = ~series.is_null().to_numpy()
    is_float = series.dtype.is_float()  # an integer label can be beyond the precision of float64
    column = np.full(len(series), np.nan if is_float else None)
    column[is_present] = (series if is_present.all() else series.drop_nulls()).to_numpy()
    return column


def _convert_numbers(column: Column, name: Any) -> Floats:
    try:
        if isinstance(next((v for v in column if v is not None), None), datetime.date):
            times = column.astype("datetime64[us]")
            return np.where(np.isnat(times), np.nan, times.astype(np.float64))
        return column.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"column {name!r} of X must be numeric: {error}") from None


def _list_labels(column: Column) -> list[Any]:
    return [label if label == label else None for label in column.tolist()]


def _assign_codes(column: Column, name: Any, one_hot: bool) -> Codes:
    try:
        labels = set(_list_labels(column))
    except TypeError as error:
        raise InputError(f"column {name!r} of X must hold numbers or labels: {error}") from None
    ordered = sorted(labels, key=lambda v: (0, v) if isinstance(v, Real) else (1, repr(v)))
    if not one_hot:
        ordered = [label for label in ordered if label is not None]
    return {label: float(code) for code, label in enumerate(ordered)}


def _resolve_categorical_mask(selection: Any, names: Sequence[Any]) -> list[bool]:
    """Interpret `categorical_features`: a Boolean mask, column indices, or column names."""
    values = np.asarray(selection)
    if values.ndim == 1:
        if values.dtype == bool and len(values) == len(names):
            return list(values.tolist())
        keys, selected = (range(len(names)) if values.dtype.kind in "iu" else names), set(values)
        if values.dtype.kind != "b" and selected <= set(keys):
            return [key in selected for key in keys]
    raise InputError(
        "categorical_features must be 'from_dtype', None, or a Boolean mask, indices or names of "
        f"the {len(names):,} columns of X; got {selection!r}",
        "categorical_features",
    )
