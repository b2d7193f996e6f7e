"""Runs copies of a built-in state side by side, one in each lane of the processor's vectors.

Every lane does the interpreter's operations in the interpreter's order, so it gets the same bits. A branch is
taken under a mask, which says for which lanes its stores count. Shapes are constants, and every number is
held as a float, which is exact for integers up to 2^51. An index that differs by lane must not be negative.

Read from the top:

    batch       compiles a kernel where that pays, and calls it
    translator  follows the fused syntax of a round
    layout      stores the states lane by lane, and reads and writes their arrays
    draws       is the random generator
    vectors     writes LLVM's text for arithmetic, masks and branches
"""
