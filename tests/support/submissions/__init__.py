"""Correct homework programs in different styles, and the planting of mistakes in them.

Each directory of `programs` is one submission, written without `algos.grading.naive`. The comment
`# plant NAME: CODE` gives the replacement of the next line that introduces the mistake NAME.
"""

import re
from pathlib import Path

PROGRAMS_DIRECTORY = Path(__file__).parent / "programs"
PROGRAMS = sorted(path.name for path in PROGRAMS_DIRECTORY.iterdir())
STUMP_PROGRAMS = ("vectorized", "returned")  # `wrong-depth` is 1 in these, and 3 in the others
DIRECTIVE = re.compile(r"( *)# plant ([\w-]+): (.*)")
SHARED_MISTAKES = (
    "global-thresholds",
    "gini",
    "wrong-depth",
    "rows-never-tested",
    "test-rows-in-training",
)
MISTAKES = {
    "myABoost": (
        "unweighted-leaves",
        "unweighted-gain",
        "unweighted-vote",
        "weight-update",
        *SHARED_MISTAKES,
    ),
    "myRForest": ("no-bootstrap", "features-per-tree", *SHARED_MISTAKES),
}


def list_mistakes(program, function):
    """Return the mistakes of `function` that `program` has directives for."""
    paths = (PROGRAMS_DIRECTORY / program).glob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return [name for name in MISTAKES[function] if f"# plant {name}:" in source]


def write_submission(program, directory, mistakes=()):
    """Write `program` with `mistakes` into `directory`, and return that."""
    planted = set()
    directory.mkdir(parents=True, exist_ok=True)
    for path in (PROGRAMS_DIRECTORY / program).glob("*.py"):
        lines, replacement = [], None
        for line in path.read_text(encoding="utf-8").splitlines():
            if not (directive := DIRECTIVE.fullmatch(line)):
                lines.append(replacement or line)
                replacement = None
            elif directive[2] in mistakes:
                replacement = directive[1] + directive[3]
                planted.add(directive[2])
        (directory / path.name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    assert planted == set(mistakes), f"{program} has no directive for {set(mistakes) - planted}"
    return directory


def has_effect(program, mistake, mistakes):
    """Return False if `mistake` changes no prediction: a stump has only one node."""
    is_stump = "wrong-depth" in mistakes and program in STUMP_PROGRAMS
    return not (is_stump and mistake in ("global-thresholds", "features-per-tree"))
