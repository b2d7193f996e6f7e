"""The judge's own mathematics: rationals, SymPy, and the papers' formulas."""
