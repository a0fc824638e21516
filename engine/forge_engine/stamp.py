"""The state in which an engine left a sound ledger. If the next finds it so, nobody has written.

A running engine renews it after each commit, so it outlasts a SIGKILL. That one counts only until
the box restarts: a power cut can damage a file and leave its times as they were.
"""

import os
from contextlib import suppress
from pathlib import Path
from struct import Struct

from forge_engine.ledger_files import FileState, LogState

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_MARK = Struct("<qqQQq36s")


class Stamp:
    """Failing to write it is safe: the next start checks in full."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found = path.read_bytes() if path.exists() else b""
        self._boot = b""
        self._file: int | None = None
        with suppress(OSError):
            self._boot = BOOT_ID.read_bytes()
        self.withdraw()

    def vouches_for(self, file: FileState, log: LogState) -> bool:
        if len(self._found) != _MARK.size:
            return False
        left = LogState(log.size, _MARK.unpack(self._found)[0])
        marks = _mark(file, left, b""), _mark(file, left, self._boot)
        return self._found in marks and left.explains(log)

    def renew(self, file: FileState, log: LogState) -> None:
        if self._boot:
            self._write(_mark(file, log, self._boot))

    def leave(self, file: FileState, log: LogState) -> None:
        self._write(_mark(file, log, b""))

    def withdraw(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _write(self, mark: bytes) -> None:
        with suppress(OSError):  # in place: truncating would make the next commit's sync slower
            if self._file is None:
                self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self._file, mark, 0)


def _mark(file: FileState, log: LogState, boot: bytes) -> bytes:
    """Always of one length, since it is written over the last."""
    return _MARK.pack(log.written, log.size, *file, boot)
