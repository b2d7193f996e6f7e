"""The registry: every module here that has a list CLAIMS. It feeds the command line, pytest and the docs."""

from __future__ import annotations

import importlib
import pkgutil

from proofs_check.claim import Claim


def registry() -> list[Claim]:
    """The project's claims, by id."""
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return sorted(
        (claim for module in modules for claim in getattr(module, "CLAIMS", ())), key=lambda c: c.id
    )
