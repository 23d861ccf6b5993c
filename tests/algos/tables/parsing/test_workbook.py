import io
import threading
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.tables.parsing import containers, workbook
from tests.algos.tables.samples import HEADER, ROWS, assert_matches_sample

TYPED_ROWS = [HEADER, *([float(a), int(b), town, sold] for a, b, town, sold in ROWS)]


def create_xlsx(hidden_names=(), **rows_by_sheet):
    document = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = document.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden_names else "visible"
        for row in rows:
            sheet.append(row)
    return save_workbook(document)


def save_workbook(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_workbook_reads_largest_visible_sheet_at_any_offset(load_content):
    offset_rows = [[], [None, "Sales"], [], *([None, *row] for row in TYPED_ROWS)]
    content = create_xlsx(["old"], about=[["hello"]], old=TYPED_ROWS * 3, sales=offset_rows)
    dataset = load_content(content)
    assert_matches_sample(dataset)
    assert 'Read the largest sheet, "sales", and not "about".' in dataset.description


def test_workbook_parses_numbers_stored_as_text(load_content):
    assert_matches_sample(load_content(create_xlsx(sales=[HEADER, *ROWS])))


def test_workbook_numeric_cell_is_never_ambiguous(load_content):
    rows = [["a", "b", "y"], [1.234, "0,5", True], [2.5e-7, "1,5", False]]
    assert load_content(create_xlsx(sales=rows)).X.tolist() == [[1.234, 0.5], [2.5e-7, 1.5]]


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!"])
@pytest.mark.parametrize("error_count", [1, 20])
def test_workbook_error_cell_is_reported_with_sheet_row(get_error_message, error, error_count):
    content = create_xlsx(sales=[[], [], *TYPED_ROWS, *[[error, 1, "Bern", "y"]] * error_count])
    assert f'line 28, column größe: "{error}"' in get_error_message(content)


def test_workbook_rejects_truncated_file(get_error_message):
    assert "workbook is corrupt" in get_error_message(create_xlsx(sales=TYPED_ROWS)[:900])


@pytest.mark.parametrize("offset", [0, 2])
def test_workbook_fills_merged_ranges(load_content, offset):
    document = openpyxl.Workbook()
    rows = [["Trial"], ["x", "Dose", None, "y"], [None, "am", "pm"]]
    rows += [[i * i, i // 4, 9, "ab"[i % 2]] for i in range(12)]
    for row in [[]] * offset + [[None] * offset + row for row in rows]:
        document.active.append(row)
    header_ranges = [(1, 1, 1, 4), (2, 1, 3, 1), (2, 2, 2, 3), (2, 4, 3, 4)]
    for bounds in [*header_ranges, (4, 2, 7, 2), (8, 2, 11, 2), (12, 2, 15, 3)]:
        top, left, bottom, right = (bound + offset for bound in bounds)
        document.active.merge_cells(None, top, left, bottom, right)
    dataset = load_content(save_workbook(document))
    assert dataset.feature_names == ("x", "am", "pm")
    assert dataset.X.tolist() == [[i * i, i // 4, 9 if i < 8 else 2] for i in range(12)]


def test_workbook_ignores_formatted_empty_cells_and_large_hidden_sheet(load_content):
    document = openpyxl.load_workbook(io.BytesIO(create_xlsx(["old"], sales=TYPED_ROWS, old=[[1]])))
    document["sales"]["XFD1048576"].number_format = "0.00"
    document["old"]["XFD7000"] = 1
    assert_matches_sample(load_content(save_workbook(document)))


def test_workbook_reads_dates_times_and_durations(load_content):
    rows = [["a", "b", "c", "y"]] + [
        [datetime(1970, 1, 2, i), time(1, i), timedelta(hours=20 * i, seconds=5), i % 2]
        for i in range(4)
    ]
    assert load_content(create_xlsx(sales=rows)).X.tolist() == [
        [86_400 + 3600 * i, 3600 + 60 * i, 72_000 * i + 5] for i in range(4)
    ]


def test_workbook_reports_duration_out_of_range(get_error_message):
    document = openpyxl.load_workbook(io.BytesIO(create_xlsx(sales=TYPED_ROWS)))
    document["sales"]["B3"], document["sales"]["B3"].number_format = 1.7e9, "[h]:mm:ss"
    assert "line 3 has a date or duration" in get_error_message(save_workbook(document))


def test_workbook_reads_percentage_as_stored_fraction(load_content):
    document = openpyxl.load_workbook(io.BytesIO(create_xlsx(s=[["a", "y"], [0.12, 0], [0.5, 1]])))
    document["s"]["A2"].number_format = "0%"
    assert load_content(save_workbook(document)).X[0, 0] == 0.12


def test_workbook_numeric_label_is_not_padded(load_content):
    dataset = load_content(create_xlsx(sales=[["a", "y"], [5, 1.125], [3, 2.5]]))
    assert dataset.problems[0].class_names == ("1.125", "2.5")


def test_workbook_enforces_cell_limit_on_visible_sheet(get_error_message):
    document = openpyxl.Workbook()
    document.active["A1"] = document.active["XFD7000"] = 1
    document.save(buffer := io.BytesIO())
    assert "exceeds the limit of 100,000,000 cells" in get_error_message(buffer.getvalue())


def test_workbook_enforces_uncompressed_size_limit(get_error_message, monkeypatch):
    monkeypatch.setattr(containers, "MAX_UNCOMPRESSED_BYTES", 1000)
    assert "exceeds the limit of 1,000 bytes" in get_error_message(create_xlsx(sales=TYPED_ROWS))


def test_workbook_load_can_be_cancelled(load_content, monkeypatch):
    token, unblocked = CancellationToken(), threading.Event()

    def cancel_and_block(file):
        token.set()
        unblocked.wait(20)

    monkeypatch.setattr(workbook, "_load_visible_sheets", cancel_and_block)
    with pytest.raises(Cancelled), cancellation_scope(token):
        load_content(create_xlsx(sales=TYPED_ROWS))
    unblocked.set()
