"""Runs one source at two speeds, interpreted or compiled with Numba. It knows nothing of BwK."""
