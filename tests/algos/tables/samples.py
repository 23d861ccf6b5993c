"""Sample tables, and functions that format them as CSV."""

import numpy as np

HEADER = ["größe", "price", "town", "sold"]
ROWS = [
    [f"{i * 7 % 13 - 3}.25", str(950 + 37 * i), ["Zürich", "New York"][i % 3 == 0], "ny"[i % 2]]
    for i in range(24)
]
EXPECTED_X = [[float(a), float(b), town == "New York", town == "Zürich"] for a, b, town, _ in ROWS]
EXPECTED_Y = [i % 2 for i in range(24)]


def format_csv(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def generate_lines(format_line, line_count=14):
    return "".join(f"{format_line(i)}\n" for i in range(line_count))


def generate_numeric_csv(row_count):
    return "a,b,y\n" + generate_lines(lambda i: f"{i % 7},{i % 5},{i % 2}", row_count)


def map_column(column_index, function):
    """Return `HEADER` and `ROWS`, with `function(cell, row_index)` applied to one column."""
    rows = [list(row) for row in ROWS]
    for row_index, row in enumerate(rows):
        row[column_index] = function(row[column_index], row_index)
    return [HEADER, *rows]


def assert_matches_sample(dataset):
    """Assert that `dataset` has the features and labels of `ROWS`."""
    np.testing.assert_array_equal(dataset.X, EXPECTED_X)
    assert dataset.problems[0].y.tolist() == EXPECTED_Y


SAMPLE_CSV = format_csv([HEADER, *ROWS])
# Row numbers, free text, a numeric and a categorical column with missing cells, and a target.
PASSENGERS_CSV = "Id,Name,Age,Port,Fare\n" + generate_lines(
    lambda i: (
        f"{i + 1},person {i},{i % 50 if i % 10 else ''},{['C', 'Q', 'S', 'S', ''][i % 5]},{i}"
    ),
    120,
)
