import pytest

from algos.tables import read_table
from tests.algos.tables.samples import (
    ROWS,
    SAMPLE_CSV,
    assert_matches_sample,
    format_csv,
    generate_lines,
)

BODIES = {
    "numeric": generate_lines(lambda i: f"0.{i + 1},0.{i + 3},{i % 2}"),
    "labelled": generate_lines(lambda i: f"0.{i + 1},0.{i + 3},{'ab'[i % 2]}"),
    "categorical": generate_lines(lambda i: f"{'xyz'[i % 3]},{'ac'[i % 2]},{'pe'[i % 2]}"),
    "integers": generate_lines(lambda i: f"{i},3,{i % 4},1,{i % 2}"),
    "countries": generate_lines(lambda i: f"land{i},{i * 1.5},{i % 2}"),
    "ratings": generate_lines(lambda i: f"{i % 3},{i % 2 + 1},{i % 4}"),
    "spectra": generate_lines(lambda i: f"{i % 7},{i % 5},{i % 9},{'ab'[i % 2]}"),
    "dated": generate_lines(lambda i: f"2024-03-{i + 10},{i * 3} kg"),
    "indexed": generate_lines(lambda i: f"{i},0.{i},0.{i + 3},{i % 2}"),
}


@pytest.mark.parametrize(
    ("first_line", "body_name"),
    [
        ("a,b,y", "numeric"),
        ("a,2020,y", "numeric"),
        ("a,2020,y", "labelled"),
        ("0,1,2,3,4", "integers"),
        ("1,2,3,4,5", "integers"),
        ("0,1,target", "numeric"),
        ("0,1,label", "labelled"),
        ("400.5,410.5,class", "labelled"),
        ("country,1990,2000", "countries"),
        ("shape,colour,class", "categorical"),
        ("x,colour,class", "categorical"),
        (",0,1,2", "indexed"),
        ("0,1,2", "numeric"),
        ("1,2,3", "numeric"),
        ("0,1,2,3", "indexed"),
        ("4000,3998,3996,class", "spectra"),
        ("4000,3998,3996,y", "indexed"),
        ("7157,672,1956,status", "spectra"),
        ("2,4,6,class", "spectra"),
        ("country,2000,1990", "countries"),
        ("day,mass", "dated"),
    ],
)
def test_detect_layout_finds_header(write_file, first_line, body_name):
    table = read_table(write_file(f"{first_line}\n{BODIES[body_name]}"))
    names = [column.name for column in table.columns if column.has_name]
    assert (names, table.row_count) == (first_line.strip(",").split(","), 14)


@pytest.mark.parametrize(
    ("first_line", "body_name"),
    [
        ("0,1,2", "ratings"),
        ("1,2,3", "ratings"),
        ("2,1,0", "numeric"),
        ("5,3,1,a", "spectra"),
        ("?,NA,1", "numeric"),
        ("400.5,410.5,a", "labelled"),
        ("0.2,0.4,rare", "labelled"),
        ("China,1400,1500", "countries"),
        ("q,a,p", "categorical"),
        ("2024-02-01,7 kg", "dated"),
        ("<0.1,0.4,a", "labelled"),
        ("1,2,3,4,4", "integers"),
    ],
)
def test_detect_layout_keeps_atypical_first_row_as_data(write_file, first_line, body_name):
    table = read_table(write_file(f"{first_line}\n{BODIES[body_name]}"))
    assert (table.has_header, table.row_count) == (False, 15)


@pytest.mark.parametrize("title", ["", "Sales\n\n", "# sales\n"])
def test_detect_layout_accepts_table_without_header(load_content, title):
    dataset = load_content(title + format_csv(ROWS))
    assert_matches_sample(dataset)
    assert dataset.target_name == "column 4"


def test_detect_layout_skips_short_metadata_row(write_file):
    body = generate_lines(lambda i: f"{i},1,2,3,4,5,{i % 2}")
    table = read_table(write_file("14,6,yes\n" + body))
    assert table.row_count == 14
    assert 'line 1 ("14 6 yes")' in table.notes[-1]


@pytest.mark.parametrize(
    ("header", "body_name"),
    [
        ("Q1,Q2,Q3\nWas it useful?,Was it fast?,Would you return?", "categorical"),
        ("Q1,Q2,Q3\nUseful?,Fast?,Return?\n{id:1},{id:2},{id:3}", "categorical"),
        ("Q1,Q2,Q3\ncontinuous,continuous,discrete\n,,class", "labelled"),
        ("Q1,Q2,Q3\nc,c,d\n,,", "labelled"),
        ("Q1,Q2,Q3\nkg,,", "labelled"),
        ("Q1,Q2,Q3\n--,-----,--", "labelled"),
        ("Q1,Q2,Q3\n---,---,---", "categorical"),
    ],
    ids=["questions", "import ids", "flags", "types", "one unit", "rule", "rule above labels"],
)
def test_detect_layout_skips_additional_header_rows(write_file, header, body_name):
    table = read_table(write_file(f"{header}\n{BODIES[body_name] * 3}"))
    assert ([column.name for column in table.columns], table.row_count) == (["Q1", "Q2", "Q3"], 42)


@pytest.mark.parametrize("first_row", ["q,a,p", "q,r,p", "-,-,-", ",,rare"])
def test_detect_layout_keeps_row_with_rare_labels_below_header(write_file, first_row):
    assert (
        read_table(write_file(f"u,v,w\n{first_row}\n{BODIES['categorical'] * 3}")).row_count == 43
    )


def test_detect_layout_finds_header_below_many_comments(load_content):
    assert_matches_sample(load_content("# a remark, and another\n" * 300 + SAMPLE_CSV))


def test_detect_layout_honours_header_option(load_content):
    assert load_content("7,3,5\n" + BODIES["numeric"], header=True).feature_names == ("7", "3")
    assert len(load_content("0,1,2,3,4\n" + BODIES["integers"], header=False).X) == 15


def test_detect_layout_rejects_ambiguous_first_row(get_error_message):
    message = get_error_message("x,0.3,0\n" + BODIES["numeric"])
    assert 'line 1, column 1: "x" is not a number' in message
    assert "`header=True`" in message
