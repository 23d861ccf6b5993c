"""Input latency and output volume of the app on a pseudo-terminal at 80×24.

    python -m tests.benchmarks.responsiveness [--repeats 3] [--rows 1000000] [PART ...]

Each time is from the launch or the key press until the result is on the emulated screen.
Cancelled work counts as stopped when its threads have exited. Linux only.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.support.terminal import APP_COMMAND, Terminal
from tui.questions import QUESTIONS

IDLE_SECONDS = 3


def is_finished(text):
    return "✓" in text.splitlines()[-2]


def has_both_tables(text):
    return is_finished(text) and "mean  test" in text and "Boston75" in text


def is_running(text):
    return "x cancel" in text.splitlines()[-1]


def wait_for_screen(terminal, expected):
    """Wait for a substring or a predicate, and return the time since the launch."""
    (terminal.wait_until if callable(expected) else terminal.wait_for_text)(expected)
    return time.perf_counter() - terminal.start_time


def time_keys(terminal, keys, expected):
    start_time = time.perf_counter()
    terminal.send_keys(keys)
    wait_for_screen(terminal, expected)
    return time.perf_counter() - start_time


def time_form_keys(terminal, should_continue, max_count=200):
    """Time opening and closing the form while the screen satisfies `should_continue`."""
    terminal.wait_until(lambda text: "p parameters" in text or not should_continue(text))
    times = []
    while should_continue(terminal.text) and len(times) < max_count:
        times.append(time_keys(terminal, "p", "enter run"))
        times.append(time_keys(terminal, "\r", "q quit"))
        time.sleep(0.05)
        terminal.read(0)
    return times


def time_quit(terminal):
    start_time = time.perf_counter()
    terminal.send_keys("q")
    terminal.wait_for_exit()
    return time.perf_counter() - start_time


def get_cpu_seconds(terminal):
    fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def get_thread_ids(terminal):
    return {task.name for task in Path(f"/proc/{terminal.process.pid}/task").iterdir()}


def time_cancellation(terminal, keys, idle_threads):
    """Return the time from sending `keys` until the threads not in `idle_threads` exit."""
    worker_threads, start_time = get_thread_ids(terminal) - idle_threads, time.perf_counter()
    assert worker_threads, "the run ended too soon to be stopped: use more --rows"
    terminal.send_keys(keys)
    while worker_threads & get_thread_ids(terminal):
        terminal.read(0.005)
    return time.perf_counter() - start_time


@contextmanager
def launch_with_empty_cache():
    with (
        tempfile.TemporaryDirectory() as cache,
        Terminal(APP_COMMAND, NUMBA_CACHE_DIR=cache) as terminal,
    ):
        terminal.wait_for_text("compiling")
        yield terminal


def measure_launch(_table_path):
    with Terminal(APP_COMMAND) as terminal:
        yield "first frame", "s", 0.5, wait_for_screen(terminal, "AdaBoost")
        yield "both Boston tables", "s", 1.5, wait_for_screen(terminal, has_both_tables)
        terminal.wait_for_output_idle()
        byte_count, cpu_seconds = len(terminal.output), get_cpu_seconds(terminal)
        yield "sent to open and run AdaBoost", "KB", 150, byte_count / 1000
        terminal.read(IDLE_SECONDS)
        yield f"sent in {IDLE_SECONDS} idle seconds", "bytes", 0, len(terminal.output) - byte_count
        yield "idle CPU", "%", 1, 100 * (get_cpu_seconds(terminal) - cpu_seconds) / IDLE_SECONDS
        yield "quit when idle", "s", 0.5, time_quit(terminal)


def measure_tabs(_table_path):
    for number, entry in enumerate(QUESTIONS[1:], 2):
        with Terminal(APP_COMMAND) as terminal:
            terminal.wait_until(is_finished)
            terminal.wait_for_output_idle(idle_seconds=0.2)
            status = terminal.text.splitlines()[-2]

            def has_new_result(text, status=status):
                return is_finished(text) and status not in text

            yield (
                f"{entry.tab} fills",
                "s",
                1,
                time_keys(terminal, str(number % 10), has_new_result),
            )
            if ", . step" in terminal.text:
                time_keys(terminal, ".", "\n 1 of ")
                for _ in range(2):
                    terminal.wait_for_output_idle(idle_seconds=0.2)
                    caption = terminal.text.splitlines()[5]
                    latency = time_keys(
                        terminal, ".", lambda text, caption=caption: caption not in text
                    )
                    yield "a step, until its rule shows", "s", 0.1, latency


def measure_actions(_table_path):
    with tempfile.TemporaryDirectory() as directory, Terminal(APP_COMMAND) as terminal:
        terminal.wait_until(has_both_tables)
        yield "inspect a cell", "s", 1, time_keys(terminal, "\r", "Tree 1")
        time_keys(terminal, "\x1b", is_finished)
        yield "the notes", "s", 1, time_keys(terminal, "n", "Step 1")
        yield "save a tab", "s", 10, time_keys(terminal, f"s{directory}\r", "✓ Saved")
        yield "write the report", "s", 10, time_keys(terminal, f"w{directory}/r.pdf\r", "✓ Wrote")
        time_keys(terminal, f"w{directory}/again.pdf\r", is_running)
        for latency in time_form_keys(terminal, is_running, max_count=40):
            yield "key while writing the report", "s", 0.1, latency


def measure_compilation(_table_path):
    with launch_with_empty_cache() as terminal:
        yield "first-ever tables", "s", 10, wait_for_screen(terminal, has_both_tables)
    with launch_with_empty_cache() as terminal:
        for latency in time_form_keys(terminal, is_running, max_count=20):
            yield "key while compiling", "s", 0.1, latency
        yield "quit while compiling", "s", 0.5, time_quit(terminal)


def measure_large_table(table_path):
    with Terminal([*APP_COMMAND, str(table_path)]) as terminal:
        terminal.wait_for_text("reading the table")
        time_keys(terminal, "x", "Cancelled")
        time.sleep(2)
        idle_threads = get_thread_ids(terminal)
        time_keys(terminal, "r", "reading the table")
        yield (
            "cancel the reading of a large table",
            "s",
            0.5,
            time_cancellation(terminal, "x", idle_threads),
        )
        time_keys(terminal, "r", is_running)
        for latency in time_form_keys(terminal, lambda text: " rows · " not in text):
            yield "key while reading a large table", "s", 0.1, latency
        # A run continues behind another tab, and its threads would never be seen to exit.
        time_keys(terminal, "x", "Cancelled")
        for number, entry in enumerate(QUESTIONS, 1):
            if not entry.load().reads_table:
                continue
            time_keys(terminal, f"{number % 10}r", is_running)
            for latency in time_form_keys(terminal, is_running, max_count=20):
                yield "key during a large run", "s", 0.1, latency
            time.sleep(1)
            # The first field is a size, or the list of models.
            keys = {"forest": "p1\r", "compare": "pforest\r"}.get(entry.name, "p40\r")
            yield (
                "change a parameter of a large run",
                "s",
                0.5,
                time_cancellation(terminal, keys, idle_threads),
            )
            time.sleep(1)
            yield (
                f"cancel a large run of {entry.tab}",
                "s",
                0.5,
                time_cancellation(terminal, "x", idle_threads),
            )
        time_keys(terminal, "1r", is_running)
        time.sleep(0.5)
        yield "quit during a large run", "s", 0.5, time_quit(terminal)


def measure_hangup(table_path):
    for name, controlling in (("with", True), ("without", False)):
        with Terminal([*APP_COMMAND, str(table_path)], controlling=controlling) as terminal:
            terminal.wait_for_text(" rows · ")
            start_time = time.perf_counter()
            terminal.hang_up()
            terminal.wait_for_exit()
            yield f"terminal gone, {name} SIGHUP", "s", 2, time.perf_counter() - start_time


PARTS = {
    "launch": measure_launch,
    "tabs": measure_tabs,
    "exploring": measure_actions,
    "compiling": measure_compilation,
    "large": measure_large_table,
    "hangup": measure_hangup,
}


def write_table(path, row_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 20))
    y = (X[:, :10] ** 2).sum(axis=1)
    np.savetxt(path, np.column_stack([X, y]), fmt="%.5f", delimiter=",")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| Measure | Median | Worst | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        table_path = Path(directory, "large.csv")
        # An installed package has its bytecode, whatever this checkout has.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(directory, "bytecode")))
        warm_up = [*APP_COMMAND, "report", "-o", str(Path(directory, "report.pdf"))]
        subprocess.run(warm_up, check=True, capture_output=True)
        list(measure_launch(table_path))
        for name in options.parts or PARTS:
            if name in ("large", "hangup") and not table_path.exists():
                write_table(table_path, options.rows)
            samples = defaultdict(list)
            for _ in range(options.repeats):
                for measure, unit, target, value in PARTS[name](table_path):
                    samples[measure, unit, target].append(value)
            for (measure, unit, target), values in samples.items():
                numbers = (statistics.median(values), max(values), target)
                cells = " | ".join(f"{figure:.3g} {unit}" for figure in numbers)
                print(f"| {measure} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
