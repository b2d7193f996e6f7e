"""The project's own claims: every list CLAIMS in this folder. They feed `verify`, the tests and the docs."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import Any

from proofs_check.framework import suite
from proofs_check.framework.claim import Claim
from proofs_check.framework.verdict import Verdict


def registry() -> list[Claim]:
    """The project's claims, by id."""
    modules = (
        importlib.import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}.")
    )
    return sorted((c for module in modules for c in getattr(module, "CLAIMS", ())), key=lambda c: c.id)


def verify(claims: Claim | Iterable[Claim] | None = None, **options: Any) -> Verdict:
    """Check `claims`, by default the project's own. The options are those of `framework.suite.verify`."""
    return suite.verify(registry() if claims is None else claims, **options)
