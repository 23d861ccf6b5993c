from tests.tui.render.samples import make_table
from tui.render.terminal.tables import align_cells, render_table_lines


def make_error_table(rate_count):
    """Return two rows of the rates 0.100, 0.101, …, after two key columns."""
    rates = [(100 + index) / 1000 for index in range(rate_count)]
    columns = ("fold", "set", *map(str, range(1, rate_count + 1)))
    rows = [(1, "train", *rates), ("mean", "test", *rates)]
    return make_table(columns, rows, formats=".3f", summary_rows=1)


def render_plain_lines(table, width, **options):
    return [line.plain for line in render_table_lines(table, width, **options)]


def test_fit_cells_aligns_text_left_and_numbers_right():
    header, rows = align_cells(make_table(("名前", "n"), [("a", 0.5), ("b", None)]), 80)
    assert header == ["名前", "    n"]
    assert rows == [["a   ", "  0.5"], ["b   ", "     "]]


def test_fit_cells_keeps_leading_zeros_if_they_fit():
    _, rows = align_cells(make_error_table(10), 80)
    assert "".join(rows[0]).startswith("   1 train 0.100 0.101")


def test_fit_cells_strips_leading_zeros_to_fit():
    _, rows = align_cells(make_error_table(13), 80)
    assert "".join(rows[0]).startswith("   1 train .100 .101")
    assert len("".join(rows[0])) <= 80


def test_fit_cells_keeps_leading_zero_of_string():
    _, rows = align_cells(make_table(("a", "b"), [("0.5", -0.5)]), 7)
    assert rows == [["0.5", " -.5"]]


def test_render_table_lines_splits_wide_table_into_column_groups():
    lines = render_plain_lines(make_error_table(40), 80)
    assert max(map(len, lines)) <= 80
    mean_rows = [line.split() for line in lines if line.startswith("mean  test")]
    assert [cell for row in mean_rows for cell in row[2:]] == [f"0.{n}" for n in range(100, 140)]


def test_render_table_lines_keeps_cell_wider_than_terminal():
    row = ("x" * 99, "y" * 99)
    assert render_plain_lines(make_table(("a", "b"), [row]), 20)[-1].split() == list(row)


def test_render_table_lines_omits_middle_rows_of_long_table():
    table = make_table(("k",), [(k,) for k in range(1000)])
    lines = [line.strip() for line in render_plain_lines(table, 80)]
    assert lines[21:24] == ["19", "…", "980"]
    assert lines[-1] == "960 rows are left out: --table sample prints them all."
    assert len(render_plain_lines(table, 80, truncate=False)) == 1002
