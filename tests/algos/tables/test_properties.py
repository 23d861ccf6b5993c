"""Seeded properties of the reader."""

from math import isnan
from random import Random

import numpy as np
import pytest

from algos.errors import InputError
from algos.tables import Source, load_dataset, load_table
from tests.algos.tables.random_tables import corrupt_content, generate_table
from tests.algos.tables.samples import PASSENGERS_CSV, SAMPLE_CSV


@pytest.mark.parametrize("seed", range(60))
def test_load_table_inverts_writing_in_random_dialect(write_file, seed):
    expected = generate_table(Random(seed))
    source = Source(write_file(expected.content))
    table = load_table(source)
    assert [column.name for column in table.columns] == expected.names
    for column, expected_values in zip(table.columns, expected.columns, strict=True):
        values = column.values.tolist()
        if column.labels:
            values = [None if isnan(code) else column.labels[int(code)] for code in values]
        np.testing.assert_equal(values, expected_values)
    dataset = load_dataset(source, native_categories=bool(seed % 2))
    np.testing.assert_array_equal(dataset.schema.transform(source.path).X, dataset.X)


@pytest.mark.parametrize(
    "content", [SAMPLE_CSV, PASSENGERS_CSV[:900]], ids=["sample", "passengers"]
)
def test_load_dataset_gives_dataset_or_input_error_for_corrupt_file(load_content, content):
    rng, error_count = Random(0), 0
    for _ in range(100):
        try:
            dataset = load_content(corrupt_content(rng, content.encode()))
        except InputError:
            error_count += 1
        else:
            assert not np.isinf(dataset.X).any()
            assert dataset.description.isprintable()
    assert 0 < error_count < 100
