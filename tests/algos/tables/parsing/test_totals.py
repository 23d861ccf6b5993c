import pytest

from tests.algos.tables.samples import SAMPLE_CSV, generate_lines

NUMERIC_CSV = "a,b,y\n" + generate_lines(lambda i: f"{2 * i},{i},{i % 2}")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (SAMPLE_CSV + "1,2,Total,\n", '"Total", at the end, is not data'),
        (SAMPLE_CSV + "1,2,Average,\n,,Source: us,\n", '"Average", at the end, is not data'),
        (NUMERIC_CSV + "182,91,7\n", "sum of the others"),
        (SAMPLE_CSV + "Total,2,,y\n", "a row of totals, delete it"),
    ],
    ids=["label", "label above footnote", "sum", "label among numbers"],
)
def test_validate_no_totals_row_rejects_summary_row(get_error_message, content, expected):
    assert expected in get_error_message(content)


@pytest.mark.parametrize(
    "content",
    [
        "a,y\n" + generate_lines(lambda i: f"{i * i},{['Good', 'Poor'][i % 2]}") + "3,Average\n",
        "a,b,y\n1,1,0\n" + generate_lines(lambda i: f"0,0,{i % 2}", 13) + "1,1,1\n",
    ],
    ids=["rating", "sparse indicators"],
)
def test_validate_no_totals_row_accepts_similar_data_row(load_content, content):
    assert len(load_content(content).X) == 15
