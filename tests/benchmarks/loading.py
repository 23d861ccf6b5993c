"""Time and memory to load a large table, relative to `numpy.loadtxt` on the clean file.

    python -m tests.benchmarks.loading [ROWS]

Each load runs in its own process, so that its peak memory can be measured. "Cancel latency" is
the longest interval between two cancellation checks. "GIL wait" is the longest that another
thread, such as the app's, is blocked.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from algos.errors import InputError
from algos.limits import MAX_CELLS
from algos.runtime.cancellation import CancellationToken, start_daemon_thread
from algos.tables import Source, load_dataset

COLUMN_COUNT, BLOCK_ROW_COUNT, REPEAT_COUNT = 20, 20_000, 3


def iter_table_variants(path, row_count):
    """Write a table of random rows to `path` in each format, and yield its title."""
    rng = np.random.default_rng(0)
    cells = np.char.mod("%.6f", rng.normal(size=(BLOCK_ROW_COUNT, COLUMN_COUNT)))
    missing_mask = rng.random(cells.shape) < 0.05
    mixed_cells = cells.copy()
    mixed_cells[:, 3] = rng.choice(["north", "south"], BLOCK_ROW_COUNT)
    dated_cells = cells.astype(object)
    dated_cells[:, 3] = rng.integers(0, 9000, len(cells)).astype("M8[D]").astype(str)
    variants = {
        "clean": (",", cells),
        "5% duplicate rows": (",", np.where(missing_mask[:, :1], np.roll(cells, 1, axis=0), cells)),
        "semicolons, decimal commas": (";", np.char.replace(cells, ".", ",")),
        "5% NA": (",", np.where(missing_mask, "NA", cells)),
        "5% empty": (",", np.where(missing_mask, "", cells)),
        "a text column": (",", mixed_cells),
        "a date column": (",", dated_cells),
    }
    for title, (delimiter, block) in variants.items():
        header = delimiter.join(f"x{j}" for j in range(COLUMN_COUNT)) + "\n"
        lines = [delimiter.join(row[1:]) + "\n" for row in block.tolist()]
        # The block repeats. Its index, as the first cell, keeps the repeats' rows distinct.
        prefixes = [f"{1000 + i}{delimiter}" for i in range(row_count // BLOCK_ROW_COUNT)]
        write_table(path, header, (prefix + prefix.join(lines) for prefix in prefixes))
        yield title


def write_table(path, header, blocks):
    with path.open("w") as file:
        file.write(header)
        file.writelines(blocks)


def load_with_numpy(path):
    np.loadtxt(path, delimiter=",", skiprows=1)


def load_with_stumpwork(path):
    load_dataset(Source(path))


def load_oversized_table(path):
    try:
        load_with_stumpwork(path)
    except InputError as error:
        assert "limit" in str(error)
    else:
        raise AssertionError("a table that exceeds MAX_CELLS was loaded")


def get_peak_bytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure_load(load_function, path):
    """Return the CPU seconds and the increase in peak memory, in bytes."""
    initial_bytes, start_time = get_peak_bytes(), time.process_time()
    load_function(path)
    return time.process_time() - start_time, get_peak_bytes() - initial_bytes


class IntervalRecordingToken(CancellationToken):
    """A token that is never set, and records the longest interval between `is_set` calls."""

    def __init__(self):
        super().__init__()
        self.last_time, self.max_interval = time.perf_counter(), 0.0

    def is_set(self):
        now = time.perf_counter()
        self.last_time, self.max_interval = now, max(self.max_interval, now - self.last_time)
        return False


def measure_latencies(path):
    """Return the cancel latency and the GIL wait, in seconds."""
    sys.setswitchinterval(0.0002)  # as in the app
    loader_token, observer_token = IntervalRecordingToken(), IntervalRecordingToken()
    future = start_daemon_thread(partial(load_with_stumpwork, path), loader_token)
    while not future.done():
        time.sleep(0.001)
        observer_token.is_set()
    future.result()
    loader_token.is_set()  # includes the interval after the loader's last check
    return loader_token.max_interval, observer_token.max_interval


def run_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as executor:
        return executor.submit(function, *arguments).result()


def measure_fastest_load(load_function, path):
    return min(run_in_subprocess(measure_load, load_function, path) for _ in range(REPEAT_COUNT))


def main(row_count):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        print(f"{row_count:,} rows of {COLUMN_COUNT}; CPU time, the best of {REPEAT_COUNT}")
        for title in iter_table_variants(path, row_count):
            if title == "clean":
                baseline_seconds, _ = measure_fastest_load(load_with_numpy, path)
                print(f"{'numpy.loadtxt':28}{baseline_seconds:5.2f} s")
            seconds, peak_bytes = measure_fastest_load(load_with_stumpwork, path)
            cancel_latency, gil_wait = run_in_subprocess(measure_latencies, path)
            print(
                f"{title:28}{seconds:5.2f} s  {seconds / baseline_seconds:.2f}× loadtxt  "
                f"{peak_bytes / (row_count * COLUMN_COUNT * 8):.1f}× the matrix  "
                f"cancel latency {cancel_latency:.3f} s  GIL wait {gil_wait:.3f} s"
            )
        write_table(path, "", [("1," * 100 + "0\n") * 1000] * (MAX_CELLS // 100_000 + 1))
        seconds, peak_bytes = run_in_subprocess(measure_load, load_oversized_table, path)
        print(f"{'past the limit, refused':28}{seconds:5.2f} s  {peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
