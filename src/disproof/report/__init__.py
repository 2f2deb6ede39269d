"""Results as plots and HTML."""
