"""The settings and the roster: as their files say now, and as they were last signed."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Generic

from forge_engine import named_secrets
from forge_engine.corps.roster import Roster
from forge_engine.documents import parse_toml
from forge_engine.files import read_text
from forge_engine.home import Home
from forge_engine.record import Record
from forge_engine.settings import Granting, Settings
from forge_kernel.authority import ROSTER, SETTINGS
from forge_kernel.canonical import Json, sha256
from forge_kernel.errors import BadInput, LedgerBroken
from forge_kernel.schema import M, validate
from forge_kernel.secrecy import Secrets

SIGNED = "what was signed"
READ_FROM = "read_from"  # in a signed roster's payload: the hash of the text that it was read from
MAX_TOKEN_BYTES = 64 << 10
_path = lru_cache(maxsize=1)(Path)
_secrets = lru_cache(maxsize=1)(Secrets)


class WatchedFile(Generic[M]):
    """A TOML file and its last good content. A mistake in it never stops a running engine.

    It is parsed when first asked about, since most commands never look at a long roster.
    `known` gives the content of a text that needs no parsing.
    """

    def __init__(
        self,
        model: type[M],
        path: Path,
        fallback: Callable[[], M],
        known: Callable[[str], M | None] = lambda text: None,
    ) -> None:
        self.path = path
        self._model = model
        self._fallback = fallback
        self._known = known
        self._text: str | None = None
        self._parsed: str | None = None
        self._good: M | None = None
        self._last_written: M | None = None  # an editor empties a file before it saves it
        self._mistake: str | None = None  # in the text that was parsed
        self._unreadable: str | None = None

    @property
    def value(self) -> M:
        self._parse()
        return self._good or self._fallback()

    @property
    def text(self) -> str:
        return self._text or ""

    @property
    def problem(self) -> str | None:
        self._parse()
        return self._unreadable or self._mistake

    @property
    def ever_good(self) -> bool:
        self._parse()
        return self._good is not None

    def reread(self) -> bool:
        """Whether anything is different."""
        before = self._text, self._unreadable
        try:
            text, self._unreadable = read_text(self.path) or "", None
            if text != self._text:
                self._parse()  # the old text may be the last good one
                self._text = text
        except BadInput as error:
            self._unreadable = str(error)
        return before != (self._text, self._unreadable)

    def require(self) -> M:
        if self.problem:
            raise BadInput(self.problem)
        return self.value

    def _parse(self) -> None:
        if (text := self._text) is not None and text is not self._parsed:
            try:
                self._good = self._known(text) or parse_toml(self._model, text, self.path)
                self._mistake = None
                self._last_written = self._good if text else self._last_written
            except BadInput as error:
                self._good, self._mistake = self._last_written or self._good, str(error)
            self._parsed = text


def roster_json(roster: Roster) -> Json:
    content: Json = json.loads(roster.model_dump_json(by_alias=True, exclude_defaults=True))
    return content


class Config:
    def __init__(self, home: Home, record: Record) -> None:
        self._home = home
        self._record = record
        self.secret_sources: list[Callable[[], Iterable[str]]] = []  # asked before every act
        self._roster_content: Json | None = None
        self._signed_roster: Roster | None = None
        self.read_signed()
        as_signed = Settings(**dict(self.signed_settings))
        self.settings = WatchedFile(Settings, home.settings, lambda: as_signed)
        self.roster = WatchedFile(Roster, home.roster, lambda: self.signed_roster, self._as_signed)
        self.reread()

    def reread(self) -> bool:
        return any([self.settings.reread(), self.roster.reread()])

    def read_signed(self) -> None:
        authority = self._record.ledger.authority
        settings, roster = authority.granted(SETTINGS), authority.granted(ROSTER)
        self.signed_settings_json = settings.body if settings else {}
        self.signed_settings = validate(Granting, self.signed_settings_json, SIGNED)
        content = None
        if roster:
            with suppress(LedgerBroken):  # the ledger's own check reports it
                content = self._record.ledger.payload(roster.body["payload"])
        if content != self._roster_content:
            self._roster_content, self._signed_roster = content, None

    @property
    def signed_roster(self) -> Roster:
        if self._signed_roster is None:
            tables = {k: v for k, v in (self._roster_content or {}).items() if k != READ_FROM}
            self._signed_roster = validate(Roster, tables, SIGNED)
        return self._signed_roster

    def roster_to_sign(self) -> Json:
        """The file's, with which text it was, so that no engine has to parse that again."""
        return roster_json(self.roster.require()) | {READ_FROM: sha256(self.roster.text.encode())}

    def _as_signed(self, text: str) -> Roster | None:
        is_that_text = (self._roster_content or {}).get(READ_FROM) == sha256(text.encode())
        return self.signed_roster if is_that_text else None

    @property
    def private_markers(self) -> set[str]:
        """A new marker counts at once. Dropping one takes a signature."""
        tables = self.settings.value.conscience, self.signed_settings.conscience
        return {marker for table in tables for marker in table.private_markers}

    def secrets(self) -> Secrets:
        """Read anew each time, so that a rotated token is known from its first moment."""
        rosters = self.roster.value, self.signed_roster
        files = {
            self._home.resolve(g.token_file) for each in rosters for g in each.gateways.values()
        }
        adjutants = (agent for each in rosters for agent in each.agents.values())
        files |= {self._home.resolve(a.route_file) for a in adjutants if a.route_file}
        if passphrase_file := os.environ.get("FORGE_PASSPHRASE_FILE"):
            files.add(_path(passphrase_file))
        known = [secret.value for secret in named_secrets.of_everyone(self._home)]
        known += (secret for source in self.secret_sources for secret in source())
        for file in files:
            with suppress(BadInput):  # its user reports it
                known += map(str.strip, (read_text(file, MAX_TOKEN_BYTES) or "").splitlines())
        return _secrets(frozenset(known))
