"""How ledger.db and its write-ahead log look from outside, to tell whether another has written.

Once a file's times have been asked for, Linux 6.13 and later renew them at its very next write,
and the sync then takes a second write to the disk. So the log is not asked between the commits
of a burst. Its times are as coarse as the kernel's tick then, as they are on earlier kernels.
"""

import os
from pathlib import Path
from time import time_ns
from typing import NamedTuple

FileState = tuple[int, int, int]
TICK_NS = 10_000_000  # the kernel's longest
ROUNDING_NS = 3_000_000_000  # some disks keep whole seconds


class LogState(NamedTuple):
    size: int
    written: int  # last, at this instant or just before

    def explains(self, found: "LogState") -> bool:
        """The lower bound is for a write after the clock was set back."""
        return self.size == found.size and 0 <= self.written - found.written <= ROUNDING_NS


class LedgerFiles:
    def __init__(self, ledger: Path) -> None:
        self._file = os.path.realpath(ledger)
        self._log = f"{self._file}-wal"
        self._open_log: int | None = None

    def file(self) -> FileState:
        try:
            found = os.lstat(self._file)
        except FileNotFoundError:
            return 0, 0, 0
        return found.st_ino, found.st_size, found.st_ctime_ns

    def log(self) -> LogState:
        try:
            found = os.lstat(self._log)
        except FileNotFoundError:
            return LogState(0, 0)
        return LogState(found.st_size, found.st_mtime_ns)  # a reader that is root changes its ctime

    def log_just_written(self) -> LogState:
        return LogState(self._log_size(), time_ns())

    def log_is_as(self, left: LogState) -> bool:
        if 0 <= time_ns() - left.written < TICK_NS:
            return self._log_size() == left.size
        return left.explains(self.log())

    def close(self) -> None:
        if self._open_log is not None:
            os.close(self._open_log)  # SQLite keeps no lock on the log for this to drop
            self._open_log = None

    def _log_size(self) -> int:
        if self._open_log is None:
            try:
                self._open_log = os.open(self._log, os.O_RDONLY)
            except OSError:
                return -1
        return os.lseek(self._open_log, 0, os.SEEK_END)
