"""Loading tabular files as datasets: `Source` → `ParsedTable` → `TableSchema` → `Dataset`."""

from algos.tables.source import Source
lazy from algos.tables.dataset import Dataset
lazy from algos.tables.loading import boston_path, load_dataset, load_table
lazy from algos.tables.parsing.reader import read_table
lazy from algos.tables.problems import Problem
lazy from algos.tables.schema import TableSchema
lazy from algos.tables.table import Column, ParsedTable

__all__ = [
    "Column",
    "Dataset",
    "ParsedTable",
    "Problem",
    "Source",
    "TableSchema",
    "boston_path",
    "load_dataset",
    "load_table",
    "read_table",
]
