"""The real command: users' code that ends the process, closed pipes, streams and neighbours."""

import json
import os
import shlex
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX")

POLICY = """
import ctypes, multiprocessing, os, signal, warnings
{top}
class Mine:
    def __init__(self, problem, rng):
        self.null = problem.null_arm
    def act(self):
        {act}
        return self.null
    def observe(self, arm, reward, cost):
        pass
"""
CHECK = "check mine.py:Mine --select contract.edges contract.replay"


@pytest.fixture
def command(tmp_path):
    def run(line, act="pass", top="", stdout=subprocess.PIPE, **env):
        (tmp_path / "mine.py").write_text(POLICY.format(act=act, top=top))
        words = [sys.executable, "-P", "-m", "proofs_check", *shlex.split(line)]
        return subprocess.run(
            words, cwd=tmp_path, env=os.environ | env, stdout=stdout, stderr=subprocess.PIPE
        )

    return run


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("act", "status"),
    [
        ("ctypes.CDLL(None).exit(0)", 1),
        ("os._exit(0)", 1),
        ("ctypes.string_at(0)", 1),
        ("signal.raise_signal(signal.SIGKILL)", 3),  # as when the machine is out of memory
    ],
)
def test_a_policy_that_ends_its_process(command, tmp_path, workers, act, status):
    assert command(f"{CHECK} --workers {workers} --json out.json", act).returncode == status
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    assert {result["outcome"] for result in results} == {"violated" if status == 1 else "error"}
    if status == 1 and workers == 1:
        assert command(results[0]["replay"].removeprefix("bwk-ref "), act).returncode == 1


@pytest.mark.parametrize(("top", "status"), [("os._exit(0)", 3), ("raise SystemExit(0)", 2)])
def test_a_file_that_exits_while_it_is_imported(command, top, status):
    assert command(CHECK, top=top).returncode == status


@pytest.mark.parametrize("leave", ["os._exit(0)", "sys.exit(0)"])
def test_a_claim_that_exits(command, leave):
    top = f"import sys\nfrom proofs_check import Claim\nclaim = Claim('a', 'b', lambda subject, rng: {leave})"
    done = command("verify mine.py", top=top)
    assert (done.returncode, b"1 error" in done.stdout) == (3, True)


def test_warning_filters_and_locks_change_nothing(command):
    top = "warnings.warn('loading')\nLOCK = multiprocessing.Lock()"
    done = command(f"{CHECK} --workers 2", "LOCK and warnings.warn('acting')", top, PYTHONWARNINGS="error")
    assert done.returncode == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_neighbour_named_like_a_standard_module(command, tmp_path, workers):
    for name in ("random", "tempfile"):
        (tmp_path / f"{name}.py").write_text("def mine():\n    return 1\n")
    line = f"{CHECK} contract.search --workers {workers}"
    assert command(line, "random.mine(), mine()", "import random\nfrom tempfile import mine").returncode == 0


@pytest.mark.parametrize(("act", "status"), [("pass", 0), ("return -1", 1)])
def test_a_closed_pipe_keeps_the_status(command, act, status):
    reader, writer = os.pipe()
    os.close(reader)
    assert command(f"{CHECK} --workers 1 --json /dev/stdout", act, stdout=writer).returncode == status
    os.close(writer)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "log"])
def test_a_redirected_stream_is_added_to(command, tmp_path, name):
    (log := tmp_path / "log").write_text("yesterday\n")
    with log.open("a") as stream:
        line = f"{CHECK} --workers 1 --json {name} --junit {name}"
        assert command(line, stdout=stream, PYTHONIOENCODING="cp1252").returncode == 0
    text = log.read_text("cp1252", "replace")
    assert text.startswith("yesterday\n")
    assert all(part in text for part in ("2 holds", '"format": 1', "<testsuite", "-----"))


@pytest.mark.parametrize("option", ["json", "html", "junit", "out", "save"])
def test_an_unwritable_output_is_found_before_the_run(command, option):
    done = command(f"{CHECK} --{option} mine.py/below")
    assert (done.returncode, done.stdout) == (2, b"")
