"""A DataFrame checked once: column kinds, gaps, time order and clusters."""

from disproof.table.autocorrelation import autocorrelations, wanders
from disproof.table.columns import Column, read_column, read_numbers
from disproof.table.design import Design, Rows, by_group, intersection, nested
from disproof.table.duplicates import near_duplicates
from disproof.table.finding import without_means
from disproof.table.frames import as_frame, closest_column, column_names, find_columns, option_column, with_node_names
from disproof.table.lag_names import lag_name, lag_of, mark_windows, window_notes
from disproof.table.ordering import are_long
from disproof.table.origin import Origin, versions
from disproof.table.reading import MIN_ROWS, read_table
from disproof.table.splitting import resample_rows, split_rows, split_unit
from disproof.table.table import Table, normalised
from disproof.table.whitening import principal_axes

__all__ = [
    "MIN_ROWS",
    "Column",
    "Design",
    "Origin",
    "Rows",
    "Table",
    "are_long",
    "as_frame",
    "autocorrelations",
    "by_group",
    "closest_column",
    "column_names",
    "find_columns",
    "intersection",
    "lag_name",
    "lag_of",
    "mark_windows",
    "near_duplicates",
    "nested",
    "normalised",
    "option_column",
    "principal_axes",
    "read_column",
    "read_numbers",
    "read_table",
    "resample_rows",
    "split_rows",
    "split_unit",
    "versions",
    "wanders",
    "window_notes",
    "with_node_names",
    "without_means",
]
