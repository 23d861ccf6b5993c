from algos.tables import Source, load_dataset
from tests.algos.tables.samples import ROWS, SAMPLE_CSV, format_csv


def test_load_dataset_is_cached_until_file_changes(write_file):
    source = Source(write_file(SAMPLE_CSV))
    assert load_dataset(source) is load_dataset(source)
    write_file(SAMPLE_CSV + format_csv(ROWS))
    assert len(load_dataset(source).X) == 48
