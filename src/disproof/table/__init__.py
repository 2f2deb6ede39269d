"""A DataFrame checked once: column kinds, gaps, time order and clusters."""

from disproof.table.columns import MAX_LEVELS, Column
from disproof.table.frames import as_frame, column_names, find_columns
from disproof.table.reading import MIN_ROWS, read_table
from disproof.table.table import Table

__all__ = ["MAX_LEVELS", "MIN_ROWS", "Column", "Table", "as_frame", "column_names", "find_columns", "read_table"]
