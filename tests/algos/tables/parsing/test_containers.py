import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import threading
import zipfile
from compression import zstd

import pytest

from algos.tables import Source, load_dataset
from algos.tables.parsing import containers
from tests.algos.tables.samples import SAMPLE_CSV, assert_matches_sample

CONTENT = SAMPLE_CSV.encode()


def create_zip(content, names=("data/table.csv",)):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def create_tar():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))
    return buffer.getvalue()


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
    "zip": create_zip,
}
parametrize_suffixes = pytest.mark.parametrize("suffix", COMPRESSORS)


@parametrize_suffixes
@pytest.mark.parametrize("name", ["sales.csv.{}", "sales", "sales.csv"])
def test_unpack_file_decompresses_whatever_the_name(write_file, suffix, name):
    dataset = load_dataset(Source(write_file(COMPRESSORS[suffix](CONTENT), name.format(suffix))))
    assert_matches_sample(dataset)
    assert dataset.problems[0].title == "sales"


@parametrize_suffixes
def test_unpack_file_decompresses_pipe_in_other_encoding(pipe_path, suffix):
    content = COMPRESSORS[suffix](SAMPLE_CSV.encode("utf-16"))
    threading.Thread(target=pipe_path.write_bytes, args=[content], daemon=True).start()
    assert_matches_sample(load_dataset(Source(pipe_path, categorical=["sold"])))


@parametrize_suffixes
def test_unpack_file_rejects_truncated_file(get_error_message, suffix):
    assert "is corrupt, truncated" in get_error_message(COMPRESSORS[suffix](CONTENT)[:-20])


@parametrize_suffixes
def test_unpack_file_enforces_size_limit(load_content, get_error_message, monkeypatch, suffix):
    monkeypatch.setattr(containers, "MAX_UNCOMPRESSED_BYTES", len(CONTENT))
    assert_matches_sample(load_content(COMPRESSORS[suffix](CONTENT)))
    message = get_error_message(COMPRESSORS[suffix](CONTENT + b"\n"))
    assert f"exceeds the limit of {len(CONTENT)} bytes" in message


def test_unpack_file_limits_nesting(load_content, get_error_message):
    assert_matches_sample(load_content(content := create_zip(gzip.compress(CONTENT))))
    assert "compressed more than 2 times" in get_error_message(bz2.compress(content))


def test_unpack_file_requires_one_table_in_zip(load_content, get_error_message):
    names = ["data/", "data/t.csv", "__MACOSX/data/._t.csv", "data/.DS_Store", "README.txt"]
    assert_matches_sample(load_content(create_zip(CONTENT, names)))
    assert 'got 2 files: "a.csv", "b.csv"' in get_error_message(create_zip("", ["a.csv", "b.csv"]))
    assert "got 0 files" in get_error_message(create_zip("", []))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tar", create_tar()),
        ("pickle", pickle.dumps([1])),
        ("SQLite", b"SQLite format 3\0" + bytes(99)),
        ("PDF", b"%PDF-1.7\n1 0 obj\n"),
        ("Stata", b"<stata_dta><header>"),
        ("JSON", gzip.compress(b'[{"a": 1}]')),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unpack_file_names_unsupported_format(get_error_message, name, content):
    assert f"the format is {name}, which is unsupported" in get_error_message(content)


@pytest.mark.parametrize("name", ["PAR1", "BZh1", "PK", "mustard"])
def test_unpack_file_does_not_mistake_column_name_for_signature(load_feature, name):
    assert load_feature([5, 3], name).feature_names[0] == name
