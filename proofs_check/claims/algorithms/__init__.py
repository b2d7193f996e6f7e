"""The claims about each algorithm, in the file of its name."""
