"""Keeps the exit status true when a pipe closes, or when users' code ends the process."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO


class Output:
    """A stream whose reader may leave, as `head` does. The rest is then dropped."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
            self.stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        return len(text)


def supervised(command: Callable[[], int]) -> int:
    """Forks. The child returns `command()`, and the parent that status, or 3 if the child never got there."""
    parent, child = socket.socketpair()
    if not (pid := os.fork()):
        parent.close()
        threading.Thread(target=lambda: child.recv(1) or os._exit(3), daemon=True).start()  # when orphaned
        signal.signal(signal.SIGINT, _interrupt_once)
        try:
            status = command()
        except SystemExit as usage:  # from argparse
            status = int(usage.code or 0)
        child.send(bytes([status]))
        return status
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: os.kill(pid, number))
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    parent.setblocking(False)
    try:
        return parent.recv(1)[0]
    except BlockingIOError:
        print(f"bwk-ref: error: the process ended with status {code} before its report", file=sys.stderr)
        return 3


def _interrupt_once(number: int, frame: object) -> None:
    """Ctrl-C arrives twice: from the terminal, and from the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt
