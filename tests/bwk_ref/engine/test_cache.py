"""The cache of kernels is never stale, and no trouble with it or with the compiler changes a result."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bwk_ref as bwk

BOTH = """
import bwk_ref as bwk
instance = bwk.instances.lognormal(100, 1_000)
slow, fast = (bwk.run({}, instance, 0, engine=engine).reward for engine in ("python", "numba"))
assert slow == fast
print(fast)
"""
FIXED = BOTH.format("bwk.Fixed([0.2] * 5)")
LAGRANGE = BOTH.format("bwk.LagrangeBwK()")


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of bwk_ref that scripts import in place of the installed one."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(bwk.__file__).parent, tmp_path / "bwk_ref", ignore=ignored)


def test_the_cache_is_used_and_an_edit_never_meets_it(python, package):
    before = python(LAGRANGE, PYTHONDONTWRITEBYTECODE="1")
    assert "data loaded" in python(LAGRANGE, NUMBA_DEBUG_CACHE="1", PYTHONDONTWRITEBYTECODE="1")
    helper = package / "numerics.py"
    helper.write_text(helper.read_text().replace("= exp(rate *", "= exp(9 * rate *"))
    assert python(LAGRANGE) != before


def test_a_damaged_cache_heals(python, package):
    right = python(FIXED)
    for suffix, damage in (
        ("nbi", lambda data: data[:40]),
        ("nbc", lambda data: data[:200] + bytes(2_000) + data[2_200:]),  # still a valid pickle
    ):
        (file,) = package.rglob(f"*.{suffix}")
        file.write_bytes(damage(file.read_bytes()))
        assert python(FIXED) == right
        assert "data loaded" in python(FIXED, NUMBA_DEBUG_CACHE="1")


def test_each_kind_of_processor_has_its_own_index(python, package):
    assert python(FIXED) == python(FIXED, NUMBA_CPU_NAME="generic")
    assert len(list(package.rglob("*.nbi"))) == 2


def test_processes_share_a_cold_cache(python, package):
    scripts = [FIXED, BOTH.format("bwk.BudgetBlind()")] * 2
    with ThreadPoolExecutor(4) as pool:
        cold = list(pool.map(python, scripts))
    assert cold == [python(script) for script in scripts[:2]] * 2


def test_it_runs_where_nothing_can_be_written(python, package):
    (package / "engine/__pycache__").write_text("a file, since permissions do not bind root")
    nowhere = str(package / "engine/__pycache__/home")
    assert float(python(FIXED, HOME=nowhere, XDG_CACHE_HOME=nowhere)) > 0


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_does_not_stop_the_compiler(python, package):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    compiled = "from bwk_ref.engine import driver; assert all(driver._kernels.values())"
    assert python("\n".join([full, FIXED, compiled]), PYTHONDONTWRITEBYTECODE="1") == python(FIXED)


def test_without_a_compiler_the_interpreter_runs(python):
    broken = "import sys; sys.modules['numba'] = None\n"
    assert python(FIXED, NUMBA_DISABLE_JIT="1") == python(broken + FIXED) == python(FIXED)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_inside_a_callback_of_the_compiler_is_not_lost(python):
    script = """
import ctypes, os, signal, time, bwk_ref as bwk
from bwk_ref.engine import compiler
signal.signal(signal.SIGINT, signal.default_int_handler)
@ctypes.CFUNCTYPE(None)
def callback():  # as LLVM's are: ctypes drops whatever is raised in it
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.2)
kernel = compiler.kernel
compiler.kernel = lambda *args: callback() or kernel(*args)
try:
    bwk.run(bwk.Fixed([0.2] * 5), bwk.instances.lognormal(100, 1_000), 0, engine="numba")
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(script) == "stopped"
