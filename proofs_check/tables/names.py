"""Finds what a user means by the name of a column, an array or an arm."""

from __future__ import annotations

import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence

from bwk_ref.model.errors import InputError

_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlist = 60, 12


def shown(value: object) -> str:
    """A user's value in a message, cut short."""
    return _SHORT.repr(value)


def listed(names: Iterable[str]) -> str:
    return shown(list(names))[1:-1] or "none"


def folded(name: str) -> str:
    """`API Seconds` is `api_seconds`, and `p[0]` is `p.0`."""
    return re.sub(r"[\s_.\[\]-]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def squeezed(name: str) -> str:
    return folded(name).replace("_", "")


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where `name` is among `names`: exactly, or else up to letter case and spacing."""
    for form in (str.strip, folded, squeezed):
        wanted = form(name)
        if found := [k for k, other in enumerate(names) if wanted and form(other) == wanted]:
            return found
    return []


def find(name: str, names: Sequence[str], owner: str, kind: str) -> int:
    found = matches(name, names)
    if not found:
        raise InputError(f"{owner} has no {kind} {shown(name)}; it has {listed(names)}")
    if len(found) > 1:
        places = " and ".join(str(k + 1) for k in found)
        raise InputError(f"{owner} has more than one {kind} {shown(name)}: numbers {places}. Rename one")
    return found[0]
