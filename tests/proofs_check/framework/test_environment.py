"""Links and modes survive a write; earlier tests and other threads do not change a check."""

import os
import sys
import threading

import joblib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from bwk_ref.running.workers import process_lock
from proofs_check import Claim, Inequality, files, verify
from proofs_check.framework.search import search
from proofs_check.report.terminal import command_line


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("text", ["x", "a longer text"])
def test_links_and_modes_are_kept(tmp_path, link, text):
    (real := tmp_path / "real").write_text("before")
    real.chmod(0o640)
    link(real, other := tmp_path / "other")
    files.write(other, text)
    assert (real.read_text(), real.stat().st_mode & 0o777, other.samefile(real)) == (text, 0o640, True)


def test_a_replay_line_has_quotes_that_cmd_reads():
    assert command_line(["check", "my file.py:P"]) == 'check "my file.py:P"'


def tried():
    seen = []
    search(st.fixed_dictionaries({"n": st.integers()}), lambda case: (seen.append(case) or 0.0, None), 150, 1)
    return seen


def test_constants_that_earlier_tests_cached_are_not_drawn(monkeypatch):
    clean, local = tried(), Constants()
    local.add(424_242)
    monkeypatch.setattr(providers, "_get_local_constants", lambda: local)
    monkeypatch.setattr(providers, "CONSTANTS_CACHE", type(providers.CONSTANTS_CACHE)(1024))
    settings(max_examples=300)(given(st.integers())(lambda n: None))()
    assert tried() == clean


def test_a_search_runs_when_a_private_name_is_gone(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis.internal.constants_ast", None)
    assert len(tried()) > 100


def test_no_other_thread_can_open_a_task_while_a_claim_is_checked():
    def evaluate(subject, rng):
        got = []
        other = threading.Thread(target=lambda: got.append(process_lock.acquire(blocking=False)))
        other.start()
        other.join()
        return Inequality.true(got == [False])

    with joblib.parallel_config("threading", n_jobs=2):
        assert verify([Claim(id, "", evaluate) for id in "abcd"]).ok
