# ruff: noqa: PT018, RUF018, SIM110
"""Python's built-in functions, lists, dicts and math. This code is only ever translated, never run.

A failed `assert` hands the round to the interpreter.
"""

import collections
import math
import operator
import sys
from typing import Any

import numpy as np

from bwk_ref.engine.native import lists, of_numpy
from bwk_ref.engine.native.arrays import entrywise, indices, item_of
from bwk_ref.engine.native.emitter import STAND_INS, stands_for
from bwk_ref.engine.native.lists import size
from bwk_ref.engine.native.objects import bundled, parts
from bwk_ref.engine.native.of_numpy import NUMBER, apply, order
from bwk_ref.engine.native.scalars import cast, libm, power_of_two, with_sign
from bwk_ref.numerics import WHEN_COMPILED

COMPENSATED = sys.version_info >= (3, 12)
KEYS, VALUES, ITEMS = (type(each({0: 0})) for each in (dict.keys, dict.values, dict.items))
Deque = collections.deque

# Numbers


def is_numpy(x: Any) -> Any:
    return isinstance(x, np.generic)


def arithmetic(op: np.ufunc, a: Any, b: Any) -> Any:
    numpy = is_numpy(a) | is_numpy(b)
    if op is np.power and (item_of(a, b) is float or b < 0):
        assert item_of(a, b) is float or not numpy
        if (isinstance(a, np.integer) and not isinstance(b, np.floating)) or (
            isinstance(b, np.integer) and type(a) is float
        ):
            return entrywise(op, a, b)  # NumPy's scalars leave these to its arrays
        result = libm("pow", a, b)
        assert numpy or math.isfinite(result) or not math.isfinite(a + b), "a power is out of range"
        assert numpy or result == result
        return cast(result, float, numpy)
    if op is np.power:
        assert abs(libm("pow", a, b)) < 2.0**62, "an integer outgrows 64 bits"
    elif op is np.left_shift or op is np.right_shift:
        assert 0 <= b < 62 and (op is np.right_shift or abs(a * 2.0**b) < 2.0**62), (
            "an integer outgrows 64 bits"
        )
    else:
        assert b != 0, "it divides by zero"
    return cast(entrywise(op, a, b), item_of(a, b), numpy)


def unary(op: np.ufunc, x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return apply(op, x)
    if op is np.invert:
        return (
            cast(not x, bool, True) if isinstance(x, np.bool_) else cast(-1 - x, item_of(x, 0), is_numpy(x))
        )
    assert not isinstance(x, np.bool_)
    if isinstance(x, float):
        return with_sign(x, True) if op is np.negative else x
    assert x > -0x4000_0000_0000_0000
    return 0 - x if op is np.negative else 0 + x


@stands_for(abs)
def absolute(x: Any) -> Any:
    if isinstance(x, float):
        return with_sign(x, False)
    return apply(np.absolute, x) if isinstance(x, np.ndarray) else -x if x < 0 else +x


@stands_for(float)
def as_float(x: Any = 0.0) -> Any:
    if x == "inf" or x == "-inf" or x == "nan" if isinstance(x, str) else False:
        return math.inf if x == "inf" else -math.inf if x == "-inf" else math.nan
    return cast(x, float, False)


@stands_for(int, math.trunc)
def as_int(x: Any = 0) -> Any:
    return cast(x, int, False)


@stands_for(bool)
def as_bool(x: Any) -> Any:
    return True if x else False  # noqa: SIM210


@stands_for(operator.index)
def index(x: Any) -> Any:
    assert isinstance(x, (int, np.integer)), "an index is not an integer"
    return int(x)


@stands_for(round)
def nearest(x: Any, digits: Any = None) -> Any:
    if digits is None:
        return int(libm("rint", x) if isinstance(x, float) else x)
    if isinstance(x, np.floating):
        return np.round(x, digits)
    scale = 10.0**digits
    whole = libm("rint", x * scale)  # Python rounds the exact decimal, which differs only near a tie
    assert (
        isinstance(x, float) and 0 <= digits < 16 and abs(whole) < 1e9 and abs(x * scale - whole) < 0.499999
    )
    return whole / scale


@stands_for(pow)
def power(a: Any, b: Any) -> Any:
    return a**b


def finite(result: Any) -> Any:
    assert math.isfinite(result), "a function of math is out of its range"
    return result


def _of_math(name: Any) -> Any:
    return lambda x: finite(libm(name, x))


for _name in ("exp", "expm1", "log1p", "log2", "log10", "sqrt", "tanh", "sin", "cos", "atan", "erf", "erfc"):
    STAND_INS[getattr(math, _name)] = _of_math(_name)


@stands_for(math.log)
def log(x: Any, base: Any = None) -> Any:
    return finite(libm("log", x)) if base is None else log(x) / log(base)


STAND_INS[math.pow] = lambda a, b: finite(libm("pow", a, b))
STAND_INS[math.ldexp] = lambda x, k: finite(x * power_of_two(k))
STAND_INS.update(WHEN_COMPILED)
STAND_INS[math.fabs] = lambda x: abs(float(x))
STAND_INS[math.floor] = lambda x: int(libm("floor", x) if isinstance(x, float) else x)
STAND_INS[math.ceil] = lambda x: int(libm("ceil", x) if isinstance(x, float) else x)
STAND_INS[math.isfinite] = lambda x: abs(float(x)) < math.inf
STAND_INS[math.isinf] = lambda x: abs(float(x)) == math.inf
STAND_INS[math.isnan] = lambda x: float(x) != float(x)
STAND_INS[object.__init__] = lambda self: None

# Iteration. An iterator is kept as what it was made from.


@stands_for(range)
def span(start: Any, stop: Any = None, step: Any = 1) -> Any:
    assert step != 0
    if stop is None:
        return bundled(range, 0, index(start), 1)
    return bundled(range, index(start), index(stop), index(step))


@stands_for(zip)
def zipped(*sequences: Any, strict: bool = False) -> Any:
    for each in sequences:
        assert not strict or count(each) == count(sequences[0]), "zip's arguments differ in length"
    return bundled(zip, sequences)


STAND_INS[enumerate] = lambda items, start=0: bundled(enumerate, items, index(start))
STAND_INS[reversed] = lambda items: bundled(reversed, items, len(items))
STAND_INS[map] = lambda function, items: bundled(map, items, function)
STAND_INS[dict.keys] = lambda table: bundled(KEYS, table)
STAND_INS[dict.values] = lambda table: bundled(VALUES, table)
STAND_INS[dict.items] = lambda table: bundled(ITEMS, table)


@stands_for(len)
def length(items: Any) -> Any:
    if isinstance(items, (np.ndarray, list, tuple, dict, Deque, memoryview, lists.PlainArray)):
        return size(items)
    if isinstance(items, range):
        start, stop, step = parts(items)
        return max(0, (stop - start + step - 1) // step if step > 0 else (start - stop - step - 1) // -step)
    return size(parts(items)[0]) if isinstance(items, (KEYS, VALUES, ITEMS)) else items.__len__()


def count(items: Any) -> Any:
    return count(parts(items)[0]) if isinstance(items, (enumerate, reversed, map)) else len(items)


def has(items: Any, k: int) -> Any:
    if isinstance(items, range):
        start, stop, step = parts(items)
        return start + k * step < stop if step > 0 else start + k * step > stop
    if isinstance(items, zip):
        for each in parts(items)[0]:
            if not has(each, k):
                return False
        return True
    if isinstance(items, (enumerate, reversed, map, KEYS, VALUES, ITEMS)):
        return has(parts(items)[0], k)
    return k < size(items)


def nth_of_each(sequences: Any, k: int) -> Any:
    return (
        (nth(sequences[0], k), *nth_of_each(sequences[1:], k))
        if len(sequences) > 1
        else (nth(sequences[0], k),)
    )


def nth(items: Any, k: int) -> Any:
    if isinstance(items, range):
        return parts(items)[0] + k * parts(items)[2]
    if isinstance(items, (np.ndarray, list, tuple)):
        return items[k]
    if isinstance(items, zip):
        return nth_of_each(parts(items)[0], k)
    if isinstance(items, (enumerate, reversed, map)):
        inner, extra = parts(items)
        if isinstance(items, reversed):
            return nth(inner, extra - 1 - k)
        return (extra + k, nth(inner, k)) if isinstance(items, enumerate) else extra(nth(inner, k))
    if isinstance(items, (KEYS, VALUES, ITEMS)):
        pair = lists.get(parts(items)[0], k)
        return pair if isinstance(items, ITEMS) else pair[isinstance(items, VALUES) + 0]
    return lists.get(items, k)[0] if isinstance(items, dict) else items[k]


def truth(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return bool(x.item())
    if hasattr(x, "__bool__"):
        return bool(x.__bool__())
    return len(x) > 0 if hasattr(x, "__len__") else True


@stands_for(sum)
def total(values: Any, start: Any = 0) -> Any:
    result, lost = start, 0.0
    for x in values:
        if COMPENSATED and type(result) is float and type(x) is float:
            after = result + x
            lost += (result - after) + x if abs(result) >= abs(x) else (x - after) + result
            result = after
        else:
            assert not COMPENSATED or not lost
            result = result + x
    return result + lost if COMPENSATED and lost and math.isfinite(lost) else result


def extreme(largest: bool, values: Any, key: Any, default: Any) -> Any:
    empty = True
    for x in values[0] if len(values) == 1 else values:
        score = x if key is None else key(x)
        if empty or (score > top if largest else score < top):  # type: ignore[has-type]  # noqa: F821
            best, top, empty = x, score, False  # noqa: F841
    if empty:
        assert default is not Ellipsis, "a sequence is empty"
        return default
    return best


STAND_INS[max] = lambda *values, key=None, default=...: extreme(True, values, key, default)
STAND_INS[min] = lambda *values, key=None, default=...: extreme(False, values, key, default)
STAND_INS[any] = lambda values: any(x for x in values)
STAND_INS[all] = lambda values: all(x for x in values)

# Lists, deques and dicts


def collected(cls: Any, items: Any) -> Any:
    new = lists.fresh(cls)
    for x in items:
        lists.push(new, x)
    return new


STAND_INS[list] = STAND_INS[list.copy] = lambda items=(): collected(list, items)
STAND_INS[tuple] = lambda items=(): items if type(items) is tuple else collected(tuple, items)


for _cls in (list, dict, np.ndarray):
    STAND_INS[_cls.__getitem__] = lambda items, key: items[key]


def unpacked(items: Any, n: Any, starred: bool) -> Any:
    new = items if isinstance(items, np.ndarray) and not starred else list(items)
    assert len(new) >= n - 1 if starred else len(new) == n, "it unpacks the wrong number of values"
    return new


@stands_for(list.extend, Deque.extend)
def extend(items: Any, more: Any) -> None:
    for x in list(more):
        items.append(x)


@stands_for(Deque.append)
def append(queue: Any, x: Any) -> None:
    lists.push(queue, x)
    if 0 <= lists.option(queue) < len(queue):
        lists.drop(queue, 1, 0)


@stands_for(list.pop, Deque.pop)
def pop(items: Any, k: int = -1) -> Any:
    x = lists.get(items, k)
    if k == 0:
        lists.drop(items, 1, 0)
    else:
        for j in range(k % len(items), len(items) - 1):
            lists.put(items, j, lists.get(items, j + 1))
        lists.drop(items, 0, 1)
    return x


STAND_INS[Deque.popleft] = lambda queue: pop(queue, 0)
STAND_INS[list.remove] = lambda items, x: (pop(items, items.index(x)), None)[1]
STAND_INS[list.clear] = STAND_INS[Deque.clear] = lambda items: lists.drop(items, 0, len(items))


def equal(a: Any, b: Any) -> Any:
    """Of items, which Python first compares by identity."""
    if isinstance(a, np.ufunc):
        return a is b
    assert not isinstance(a, float) or a == a
    return bool(a == b)


@stands_for(list.index, tuple.index)
def place(items: Any, x: Any) -> Any:
    return next(k for k, y in enumerate(items) if equal(x, y))


def among(x: Any, items: Any) -> Any:
    return bool((items == x).any()) if isinstance(items, np.ndarray) else any(equal(x, y) for y in items)


@stands_for(sorted)
def in_order(items: Any, key: Any = None, reverse: bool = False) -> Any:
    items = list(items)
    keys = items if key is None else [key(x) for x in items]
    return [items[k] for k in order(keys, reverse)]


def slot(table: Any, key: Any) -> Any:
    assert isinstance(key, (NUMBER, str, tuple))
    assert len(table) < 1_000, "a dict has over 1,000 keys"
    return next((k for k, each in enumerate(table) if equal(key, each)), -1)


@stands_for(dict.get)
def look_up(table: Any, key: Any, default: Any = None) -> Any:
    return default if (k := slot(table, key)) < 0 else lists.get(table, k)[1]


@stands_for(dict.setdefault)
def set_default(table: Any, key: Any, default: Any = None) -> Any:
    if slot(table, key) < 0:
        lists.push(table, (key, default))
    return lists.get(table, slot(table, key))[1]


def get_item(items: Any, key: Any) -> Any:
    if isinstance(items, dict):
        if isinstance(items, collections.defaultdict) and (factory := lists.option(items)) >= 0:
            return set_default(items, key, 0 if factory == 0 else 0.0 if factory == 1 else [])
        assert (k := slot(items, key)) >= 0, "a key is missing"
        return lists.get(items, k)[1]
    if isinstance(items, range):
        assert -len(items) <= key < len(items), "an index is out of range"
        return nth(items, index(key) % len(items))
    if not isinstance(items, (list, tuple)):
        return items.__getitem__(key)
    first, n, step = indices(key, len(items))
    new = lists.fresh(type(items))
    for k in range(n):
        lists.push(new, items[first + k * step])
    return new


def set_item(items: Any, key: Any, x: Any) -> None:
    if isinstance(items, dict):
        if (k := slot(items, key)) < 0:
            lists.push(items, (key, x))
        else:
            lists.put(items, k, (lists.get(items, k)[0], x))
    elif isinstance(items, Deque):
        lists.put(items, key, x)
    else:
        items.__setitem__(key, x)


def operate(op: np.ufunc, a: Any, b: Any) -> Any:
    """An operator whose operands are not both numbers."""
    if isinstance(a, np.ndarray) and op is np.power and isinstance(b, NUMBER):
        return of_numpy.raised(a, b)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return op(a, b)
    if op is np.multiply and isinstance(a, list) and isinstance(b, int):
        return [x for _ in range(b) for x in a]
    assert isinstance(a, (list, tuple)) and type(a) is type(b)
    if op is np.add:
        return collected(type(a), [*a, *b])
    assert op in (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
    for k in range(min(len(a), len(b))):
        if not equal(a[k], b[k]):
            return op is np.not_equal or (op is not np.equal and bool(op(a[k], b[k])))
    return bool(op(len(a), len(b)))


def in_place(op: np.ufunc, a: Any, b: Any) -> Any:
    if isinstance(a, list):
        assert op is np.add and not isinstance(b, np.ndarray)
        a.extend(b)
        return a
    return of_numpy.stored(operate(op, a, b), a)
