from pathlib import Path

import pytest

from algos.errors import InputError
from algos.grading.discovery import FUNCTION_NAMES, find_submissions

BOOST, FOREST = "def myABoost(f, B, k): ...\n", "def myRForest(f, M, k): ...\n"


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write


def list_files(*paths):
    submissions, _ = find_submissions([Path(path) for path in paths], FUNCTION_NAMES)
    return {str(s.path): sorted(map(str, s.files)) for s in submissions}


def test_directory_of_submissions_equals_its_wildcard(write_files):
    write_files({"s/a.py": "import tree\n" + BOOST, "s/tree.py": "", "s/notes.txt": ""})
    write_files({"s/b/src/x.py": BOOST, "s/b/boston.csv": "", "s/c.zip": "", "s/d.py": ""})
    expected = {
        "s/a.py": ["a.py", "tree.py"],
        "s/b": ["boston.csv", "src/x.py"],
        "s/c.zip": [],
        "s/d.py": [],
    }
    assert list_files("s") == list_files(*Path("s").iterdir()) == expected


def test_functions_in_two_files_are_one_submission(write_files):
    write_files({"s/boost.py": BOOST, "s/forest.py": "from boost import grow\n" + FOREST})
    assert list_files("s") == {"s": ["boost.py", "forest.py"]}
    assert list_files("s/forest.py") == {"s/forest.py": ["boost.py", "forest.py"]}


@pytest.mark.parametrize("source", ["import b\n" + BOOST, "from b import myABoost"])
def test_file_does_not_include_another_submission(write_files, source):
    write_files({"a.py": source, "b.py": BOOST})
    assert "b.py" not in list_files("a.py", "b.py")["a.py"]


def test_symbolic_links_are_not_followed(write_files):
    write_files({"s/a/x.py": BOOST, "s/b/x.py": BOOST})
    Path("s/a/stolen.py").symlink_to("../b/x.py")
    Path("s/a/stolen").symlink_to("../b")
    Path("s/c.py").symlink_to("b/x.py")
    expected = {"s/a": ["x.py"], "s/b": ["x.py"], "s/c.py": []}
    assert list_files("s") == list_files(*Path("s").iterdir()) == expected


@pytest.mark.parametrize("path", ["missing.py", "notes.txt"])
def test_path_without_submission_is_refused(write_files, path):
    write_files({"notes.txt": ""})
    with pytest.raises(InputError, match=path):
        list_files(path)
