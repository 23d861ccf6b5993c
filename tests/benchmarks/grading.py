"""How often `stumpwork check` names planted mistakes, singly and in pairs, and how long it takes.

    python -m tests.benchmarks.grading [--sample 60] [--sizes 0,1,2] [--programs plain,loops]

Size 0 is the correct programs; `--repeats` runs each case again, for the false-positive rate.
"""

import argparse
import random
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from algos.grading.checking import iter_results
from algos.grading.discovery import FUNCTION_NAMES, find_submissions
from algos.grading.process import Supervisor
from tests.support.submissions import PROGRAMS, has_effect, list_mistakes, write_submission


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, values in (("programs", PROGRAMS), ("functions", FUNCTION_NAMES), ("sizes", "012")):
        parser.add_argument(f"--{name}", type=lambda text: text.split(","), default=list(values))
    parser.add_argument("--sample", type=int, help="run only this many cases, chosen at random")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--verbose", action="store_true", help="print the exact cases too")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    cases = [
        (program, function, mistakes)
        for program in arguments.programs
        for function in arguments.functions
        for size in arguments.sizes
        for mistakes in combinations(list_mistakes(program, function), int(size))
    ] * arguments.repeats
    cases = random.Random(0).sample(cases, min(arguments.sample or len(cases), len(cases)))
    counts, start, start_cpu, submission_seconds = (
        Counter(),
        time.monotonic(),
        time.process_time(),
        0,
    )
    with TemporaryDirectory() as directory, Supervisor(300) as supervisor:
        jobs = []
        for index, (program, function, mistakes) in enumerate(cases):
            path = write_submission(program, Path(directory, str(index)), mistakes)
            jobs.append((find_submissions([path], FUNCTION_NAMES)[0][0], function))
        for index, result in iter_results(supervisor, jobs, arguments.jobs):
            program, function, mistakes = cases[index]
            expected = {name for name in mistakes if has_effect(program, name, mistakes)}
            is_exact = expected <= set(result.mistakes) <= set(mistakes) and (
                bool(mistakes) or result.verdict == "correct"
            )
            submission_seconds += result.submission_seconds
            counts["cases"] += 1
            counts["exact"] += is_exact
            counts["planted mistakes"] += len(expected)
            counts["named"] += len(expected & set(result.mistakes))
            counts["wrongly named"] += len(set(result.mistakes) - set(mistakes))
            counts["mistaken but called correct"] += bool(mistakes) and result.verdict == "correct"
            counts["correct but called mistake"] += not mistakes and result.verdict == "mistake"
            if arguments.verbose or not is_exact:
                status = "exact" if is_exact else "MISS"
                outcome = f"{result.verdict} {result.mistakes} {result.conventions}"
                print(
                    status, *cases[index], outcome, f"{result.submission_seconds:.1f} s", flush=True
                )
                if not is_exact:
                    print("   ", *result.evidence, flush=True)
    for name, count in counts.items():
        print(f"{name}: {count}")
    print(
        f"{time.monotonic() - start:.1f} s elapsed; {submission_seconds:.1f} s in submissions; "
        f"{time.process_time() - start_cpu:.1f} s of CPU time in the checker"
    )


if __name__ == "__main__":
    main()
