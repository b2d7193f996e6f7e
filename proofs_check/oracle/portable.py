"""Lets a user's classes reach worker processes, which may be unable to import the module that has them."""

from __future__ import annotations

import contextlib
import inspect
import pickle
import sys
from collections.abc import Iterator, Sequence

import cloudpickle

from proofs_check.claim import Claim
from proofs_check.oracle.watchdog import is_users


@contextlib.contextmanager
def portable(claims: Sequence[Claim], *code: object) -> Iterator[bool]:
    """Pickles the modules of `code` by value. Gives False if the claims must stay in this process.

    They must when the code holds on to something that cannot be copied, such as a lock or an open file.
    """
    things = [base for thing in code for base in getattr(thing, "__mro__", [thing])]
    names = {module.__name__ for thing in things if (module := inspect.getmodule(thing))}
    own = [
        sys.modules[name]
        for name in names - cloudpickle.list_registry_pickle_by_value()
        if is_users(name) and name in sys.modules
    ]
    with contextlib.ExitStack() as registered:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            travels = bool(cloudpickle.dumps(claims))
        except (pickle.PicklingError, TypeError, AttributeError, ValueError):
            travels = False
        yield travels
