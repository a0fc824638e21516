"""The engine's hold on the ledger. While the ledger is broken nothing is written, so nothing runs.

A full check reads every entry. It is due whenever the file may have changed behind the engine's
back: after a crash within a commit, a power cut, a copy or any write by another program.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing

from nacl.signing import SigningKey

from forge_engine import clock
from forge_engine.backup import RESTORED
from forge_engine.home import Home
from forge_engine.ledger_files import FileState, LedgerFiles, LogState
from forge_engine.seeds import read_seed
from forge_engine.stamp import Stamp
from forge_kernel.authority import RESUME, Grant
from forge_kernel.canonical import Json
from forge_kernel.errors import BadInput, LedgerBroken
from forge_kernel.ledger.audit import Report
from forge_kernel.ledger.payload import Payload
from forge_kernel.ledger.reader import Progress, Reader
from forge_kernel.ledger.writer import Draft, Ledger

HALT = "halt"
CURE = (
    "Stop the engine and `forge-cockpit restore` a backup into a new folder; or move ledger.db "
    "aside and run `forge-cockpit setup` to start a new ledger with the same key."
)


def read_engine_key(home: Home) -> SigningKey:
    if (seed := read_seed(home.engine_key)) is None:
        raise BadInput(f"{home.engine_key} is missing. Restore it from a copy.")
    return SigningKey(seed)


def verify_home(home: Home, progress: Progress = lambda share: None) -> Report:
    with closing(Reader(home.ledger)) as reader:
        return reader.verify(progress=progress)


class Record:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._files = files = LedgerFiles(home.ledger)
        self._stamp = Stamp(home.run / "verified")
        self._log_seen: LogState | None = None  # None once another has written to the log
        self.listeners: list[Callable[[Json], None]] = []
        self.on_verdict: Callable[[], None] = lambda: None
        self.broken: str | None = None
        self.verified_share = 0.0  # of the check that a face has asked for
        stamped = self._stamp.vouches_for(files.file(), files.log())
        self._inode = home.ledger.stat().st_ino
        try:
            self.ledger = Ledger(home.ledger, key := read_engine_key(home))
            self.private_key = hashlib.sha256(b"marks" + bytes(key)).digest()
            self.check(in_full=not stamped)
            if not hasattr(self.ledger, "authority"):
                raise LedgerBroken(self.broken)
        except LedgerBroken as error:
            raise LedgerBroken(f"{error} {CURE}") from None
        self._halt = self.ledger.newest(HALT)
        # What happened between that backup and this entry's time is in no entry.
        self.restored = self.ledger.newest(RESTORED)

    @property
    def halt_seq(self) -> int | None:
        """The entry of the halt in force."""
        resumed = self.ledger.authority.granted(RESUME)
        if self._halt is None or (resumed and resumed.body["halt"] == self._halt["seq"]):
            return None
        return int(self._halt["seq"])

    def check(self, *, in_full: bool) -> None:
        """A check that cannot be made, as on a full disk, raises and stays due."""
        self._stamp.withdraw()
        seen, broken = self._fingerprint(), None
        try:
            if seen[0] != self._inode:
                raise LedgerBroken("ledger.db was removed or replaced under the running engine.")
            self.ledger.load()
        except LedgerBroken as error:
            broken = str(error)
        if in_full and seen[0] == self._inode:
            try:
                verify_home(self._home)
            except LedgerBroken as error:
                broken = str(error)
        before, self.broken, self._seen = self.broken, broken, seen
        self._renew_stamp(self._files.file(), self._files.log())
        if self.broken != before:
            self.on_verdict()

    def notice_outside_writes(self) -> None:
        if self._fingerprint() != self._seen:
            self.check(in_full=True)
        elif self._log_seen and not self._files.log_is_as(self._log_seen):
            self._log_seen = None

    def require_sound(self) -> None:
        self.notice_outside_writes()
        if self.broken:
            raise LedgerBroken(f"The ledger is broken, so nothing runs. {self.broken} {CURE}")

    def append(self, *drafts: Draft, at: int | None = None) -> list[Json]:
        self.require_sound()
        entries = self.ledger.append(at or clock.now(), *drafts)
        self._wrote(entries)
        return entries

    def grant(self, signed: Json, payloads: Sequence[Payload] = ()) -> Grant:
        self.require_sound()
        grant = self.ledger.grant(clock.now(), signed, payloads)
        self._wrote(self.ledger.page(None, 1))
        return grant

    def erase(self, digests: Sequence[str]) -> None:
        self.require_sound()
        self.ledger.erase(digests)
        self._wrote([])

    def close(self) -> None:
        sound = not self.broken and self._fingerprint() == self._seen
        untouched = self._log_seen and self._log_seen.explains(self._files.log())
        self.ledger.close()
        if sound and untouched:
            self._stamp.leave(self._files.file(), self._files.log())
        self._stamp.close()
        self._files.close()

    def _renew_stamp(self, file: FileState, log: LogState) -> None:
        self._log_seen = log
        if not self.broken and (*file, self.ledger.outside_commits()) == self._seen:
            self._stamp.renew(file, log)

    def _wrote(self, entries: list[Json]) -> None:
        # The count of outside commits stays as it was, so one that raced with ours still shows.
        file = self._files.file()
        self._seen = (*file, self._seen[-1])
        if self._log_seen:
            self._renew_stamp(file, self._files.log_just_written())
        for entry in entries:
            if entry["type"] == HALT:
                self._halt = entry
            for listener in self.listeners:
                listener(entry)

    def _fingerprint(self) -> tuple[int, ...]:
        return *self._files.file(), self.ledger.outside_commits()
