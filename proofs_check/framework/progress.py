"""Says what a long check is doing. Each process speaks for itself, on the standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from bwk_ref.display import printable

FIRST_SECONDS, EVERY_SECONDS = 3.0, 10.0


@dataclass
class Activity:
    """`seconds` and `cpu_seconds` are those of the last finished run, which had `rounds` rounds."""

    stage: str = ""
    doing: str = ""
    rounds: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


now = Activity()


def say(line: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # a closed stream must not cost the verdict
        sys.stderr.write(printable(line) + "\n")
        sys.stderr.flush()


def duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


@contextlib.contextmanager
def running(horizon: int) -> Iterator[None]:
    """Around one run. The estimate comes from the run before."""
    estimate = (
        f" (about {duration(now.seconds / now.rounds * horizon)})" if now.rounds > horizon / 100 else ""
    )
    now.doing, began, cpu = f"a run of {horizon:,} rounds{estimate}", time.perf_counter(), time.process_time()
    yield
    now.rounds, now.seconds, now.cpu_seconds = horizon, time.perf_counter() - began, time.process_time() - cpu


@contextlib.contextmanager
def ticking(name: str) -> Iterator[None]:
    """Until the block ends, a line every few seconds."""
    done, began = threading.Event(), time.perf_counter()
    now.stage = now.doing = ""

    def tick() -> None:
        wait = FIRST_SECONDS
        while not done.wait(wait):
            doing, wait = "; ".join(filter(None, (now.stage, now.doing))) or "running", EVERY_SECONDS
            say(f"  {name}, after {duration(time.perf_counter() - began)}: {doing}")

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
