"""A DataFrame checked once: column kinds, gaps, time order and clusters."""

from disproof.table.columns import Column
from disproof.table.frames import as_frame, column_names, find_columns, option_column, with_node_names
from disproof.table.reading import MIN_ROWS, read_table
from disproof.table.table import Table

__all__ = [
    "MIN_ROWS",
    "Column",
    "Table",
    "as_frame",
    "column_names",
    "find_columns",
    "option_column",
    "read_table",
    "with_node_names",
]
