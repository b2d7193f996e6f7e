"""Translates users' Python and NumPy to machine code, which gives the interpreter's bits or gives way.

Numba's front end is not enough for that. It needs one type for each field and variable, rounds `exp` and sums
in its own way, and refuses a whole class for one line. Here a value may have several kinds, arrays go through
NumPy's own C loops, and a line that cannot be translated hands only its round to the interpreter.

Read from the top:

    runner      shares a run's rounds with the interpreter, and compares the two
    program     translates until the kinds of all fields settle, and calls LLVM
    translator  follows the syntax that `source` finds, with `objects` for attributes
    of_python, of_numpy, draws, old_draws
                stand-ins for the libraries' functions, written in the Python that can be translated
    scalars, arrays, lists, c_api
                the primitives from which those are built
    emitter     writes LLVM's text: branches, loops and giving way
    heap        copies objects into words and back, by their `kinds`
"""
