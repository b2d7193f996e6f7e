"""Reports: one description of the content, and a renderer for each medium."""
