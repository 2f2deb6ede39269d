"""Is the graph wrong, and where? One module per question."""
