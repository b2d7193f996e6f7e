"""Translates users' Python and NumPy to machine code, which gives the interpreter's bits or gives way."""
