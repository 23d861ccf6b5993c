import numpy as np
import pytest

from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.tables import Source, load_dataset, read_table
from algos.tables.parsing import files, formats
from algos.tables.parsing.scanner import Scanner
from tests.algos.tables.samples import generate_lines, generate_numeric_csv


@pytest.fixture
def observe_fast_path(monkeypatch):
    """A function that registers a callback for each result of `Scanner._parse_chunk_fast`."""
    parse_chunk_fast = Scanner._parse_chunk_fast

    def register_callback(callback):
        def parse_and_notify(*arguments):
            callback(block := parse_chunk_fast(*arguments))
            return block

        monkeypatch.setattr(Scanner, "_parse_chunk_fast", parse_and_notify)

    return register_callback


@pytest.mark.parametrize("seed", range(24))
def test_scanner_fast_path_equals_slow_path(write_file, observe_fast_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    delimiter, decimal_separator = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][seed % 4]
    edge_cases = ["", "NA", "?", "N/A", "#N/A", "nan", "Nan", "null", "-", '""', " 3 ", '"4"']
    labels = ["a", "NA", "NATO", "a.b", f'"b{delimiter} c"', "", "what?"]

    def generate_line(index):
        cells = [f"{value:.2f}".replace(".", decimal_separator) for value in rng.normal(size=3)]
        cells = [rng.choice(edge_cases) if rng.random() < 0.04 else cell for cell in cells]
        cells[0] = rng.choice(["x", "1e200", "<1"]) if index == 250 else cells[0]
        blank_line = rng.choice(["", delimiter * 3, "# remark"])
        return blank_line if rng.random() < 0.02 else delimiter.join([*cells, rng.choice(labels)])

    def parse_file():
        table = read_table(path)
        columns = [(c.values, c.labels, c.parse_error, c.missing_count) for c in table.columns]
        return table.notes, columns

    path = write_file(delimiter.join("abcd") + "\n" + generate_lines(generate_line, 300))
    monkeypatch.setattr(files, "CHUNK_SIZE", 120)
    blocks = []
    observe_fast_path(blocks.append)
    fast_result = parse_file()
    assert any(block is not None for block in blocks)
    monkeypatch.setattr(Scanner, "_parse_chunk_fast", lambda *_: None)
    np.testing.assert_equal(fast_result, parse_file())


@pytest.mark.usefixtures("chunk_size")
def test_scanner_handles_delimiters_quotes_and_newlines_in_quoted_cell(load_content):
    body = generate_lines(lambda i: f'{i * i},"x,\n\n""{i % 2}""",{i % 3}', 60)
    dataset = load_content("a,b,y\n" + body)
    assert dataset.feature_names == ("a", 'b=x, "0"', 'b=x, "1"')
    np.testing.assert_array_equal(dataset.X, [[i * i, 1 - i % 2, i % 2] for i in range(60)])


@pytest.mark.usefixtures("chunk_size")
def test_scanner_reports_line_number_of_ragged_row_beyond_sample(get_error_message):
    body = generate_lines(lambda i: f"{i % 7},{i % 2}", 400)
    assert "line 403 has 1 cell," in get_error_message(f"a,y\n\n{body}5\n{body}")


def test_scanner_enforces_cell_limit_when_estimate_passes(get_error_message, monkeypatch):
    monkeypatch.setattr(formats, "MAX_CELLS", 1000)  # the estimate uses `reader.MAX_CELLS`
    assert "exceeds the limit of 1,000 cells" in get_error_message(generate_numeric_csv(501))


def test_scanner_cancels_at_next_chunk_and_caches_nothing(
    write_file, observe_fast_path, monkeypatch
):
    monkeypatch.setattr(files, "CHUNK_SIZE", 600)
    source, token, blocks = Source(write_file(generate_numeric_csv(3000))), CancellationToken(), []

    def cancel_on_third_block(block):
        blocks.append(block)
        if len(blocks) == 3:
            token.set()

    observe_fast_path(cancel_on_third_block)
    with pytest.raises(Cancelled), cancellation_scope(token):
        load_dataset(source)
    assert len(blocks) == 3
    assert len(load_dataset(source).X) == 3000
