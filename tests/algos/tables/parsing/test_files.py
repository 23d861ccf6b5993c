import threading

import pytest

from algos.errors import InputError
from algos.runtime.cancellation import CancellationToken, Cancelled, cancellation_scope
from algos.tables import Source, load_dataset, read_table
from algos.tables.parsing import files
from tests.algos.tables.samples import SAMPLE_CSV, assert_matches_sample, generate_lines


@pytest.mark.usefixtures("chunk_size")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_open_text_file_decodes_late_non_ascii_character(load_content, encoding):
    content = "a,y\n" + generate_lines(lambda i: f"{i * i},tea", 300) + "5,café\n"
    assert load_content(content.encode(encoding)).problems[0].class_names == ("café", "tea")


@pytest.mark.parametrize(
    ("content", "encoding", "expected"),
    [
        ("a,y\n" + "1,−2.5\n2,x\n" * 200, "utf-8", "−2.5"),
        ("a,y\n" + "1,✓\n2,x\n" * 200, "utf-8", "✓"),
        ("a,y\n1,charset=cp1252 é\n", "utf-8", "charset=cp1252 é"),
        ("a\ty\n" + "1\t±\n" * 20, "cp1252", "±"),
        ("a\ty\n" + "1\tÅÄÖ\n" * 20, "cp1252", "ÅÄÖ"),
        ("\ufeffa,y\n1,北京\n", "utf-16-be", "北京"),
    ],
    ids=["minus sign", "check mark", "declaration", "symbol", "capitals", "big-endian"],
)
def test_open_text_file_decodes_text_unlike_prose(write_file, content, encoding, expected):
    assert expected in read_table(write_file(content.encode(encoding)), True).columns[1].labels


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("label", ["no", "café", "北京"])
def test_open_text_file_decodes_utf_16_without_byte_order_mark(load_content, encoding, label):
    dataset = load_content(f"a,y\n5,0\n2,{label}\n7,{label}\n".encode(encoding))
    assert dataset.problems[0].class_names == ("0", label)
    assert f"Decoded as {encoding.upper()}; `encoding`" in dataset.description


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_open_text_file_does_not_mistake_nul_padding_for_utf_16(load_content, encoding):
    assert_matches_sample(load_content(SAMPLE_CSV.encode(encoding) + bytes(4001)))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("gbk", ("拒绝", "通过")), ("shift_jis", ("いいえ", "はい")), ("cp1251", ("да", "нет"))],
)
def test_open_text_file_uses_encoding_option(load_content, encoding, labels):
    content = "a,y\n" + generate_lines(lambda i: f"{i * i},{labels[i % 2]}")
    dataset = load_content(content.encode(encoding), encoding=encoding)
    assert dataset.problems[0].class_names == labels
    assert f"Decoded as {encoding.upper()}" in dataset.description


def test_open_text_file_names_encoding_unless_utf_8(load_content):
    description = load_content("a,y\n5,通过\n2,拒绝\n".encode("gbk")).description
    assert "Decoded as Windows-1252; `encoding` selects another." in description
    assert "Decoded" not in load_content(SAMPLE_CSV.encode("utf-8-sig")).description


@pytest.mark.parametrize(
    ("content", "encoding", "expected"),
    [
        (b"a,y\n1,\x81\x8d\n", None, "name its encoding with `encoding`"),
        (bytes(range(32)) * 9, None, "not text in UTF-8"),
        (b"a,y\n1,\xe9\n", "utf-8", "not text in utf-8. Correct `encoding`"),
    ],
)
def test_open_text_file_rejects_undecodable_content(get_error_message, content, encoding, expected):
    assert expected in get_error_message(content, encoding=encoding)


@pytest.mark.parametrize(
    ("name", "expected"),
    [(".", "is a directory"), ("absent.csv", "no such file"), ("x" * 300, "file name too long")],
    ids=["directory", "absent", "long name"],
)
def test_open_text_file_reports_invalid_path(tmp_path, name, expected):
    with pytest.raises(InputError, match=expected):
        load_dataset(Source(tmp_path / name))


def test_iter_chunks_enforces_line_length_limit(get_error_message, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 1000)
    assert "a line exceeds the limit of 1,000" in get_error_message("1," * files.CHUNK_SIZE)


def test_read_pipe_caches_content(pipe_path):
    threading.Thread(target=pipe_path.write_text, args=[SAMPLE_CSV], daemon=True).start()
    assert_matches_sample(load_dataset(Source(pipe_path)))
    assert_matches_sample(load_dataset(Source(pipe_path, header=True)))


def test_read_pipe_enforces_size_limit(pipe_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_PIPE_BYTES", 100)
    threading.Thread(target=pipe_path.write_text, args=[SAMPLE_CSV], daemon=True).start()
    with pytest.raises(InputError, match="pipe exceeds the limit of 100 bytes"):
        load_dataset(Source(pipe_path))


def test_read_pipe_without_writer_can_be_cancelled(pipe_path):
    token = CancellationToken()
    threading.Timer(0.05, token.set).start()
    with pytest.raises(Cancelled), cancellation_scope(token):
        load_dataset(Source(pipe_path))
