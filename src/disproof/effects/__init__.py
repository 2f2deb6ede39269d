"""Does what is unsettled matter? Effect ranges and sensitivity."""
