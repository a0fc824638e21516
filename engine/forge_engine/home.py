"""The folder that holds everything of one installation."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path

from forge_kernel.errors import BadInput

SLUG = r"[a-z0-9][a-z0-9_-]{0,63}"
ENGINE_NAMES = ("adjutant", "corps")  # the engine records acts of its own under these


@lru_cache(maxsize=256)  # every act asks for the same few paths
def _join(folder: Path, rest: str) -> Path:
    return folder / rest


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root = root.expanduser().resolve()
        self.settings = root / "forge.toml"
        self.roster = root / "corps.toml"
        self.ledger = root / "ledger.db"
        self.keys = root / "keys"
        self.operator_key = self.keys / "operator.json"
        self.next_operator_key = self.keys / "operator.next.json"
        self.engine_key = self.keys / "engine.key"
        self.device_key = self.keys / "openclaw-device.key"
        self.personas = root / "personas"
        self.vault = root / "vault"
        self.undo = root / "undo"
        self.themes = root / "themes"
        self.workspaces = root / "workspaces"
        self.run = root / "run"
        self.log = root / "engine.log"
        self.door = root / "door.json"
        self.service = self.run / "service"

    @classmethod
    def find(cls, given: str | None = None) -> "Home":
        if chosen := given or os.environ.get("FORGE_HOME"):
            try:
                return cls(Path(chosen))
            except (RuntimeError, OSError):  # no such user, a loop of links, or no current folder
                raise BadInput(f"{chosen} leads nowhere. Give the home's whole path.") from None
        from platformdirs import user_state_path

        return cls(user_state_path("forge-cockpit"))

    @property
    def is_set_up(self) -> bool:
        try:
            return self.ledger.exists() or self.is_door
        except PermissionError:
            raise BadInput(
                f"{self.root} is another user's. Name your own socket's folder in FORGE_HOME, "
                "such as /run/forge-cockpit/operator."
            ) from None

    @property
    def is_door(self) -> bool:
        """Not a home itself: it holds only a socket to an engine that another user runs."""
        return self.door.exists()

    @property
    def is_mine(self) -> bool:
        return self.root.stat().st_uid == os.geteuid()

    def unit(self) -> Path | None:
        """The systemd unit that hosts the engine, for as long as it is installed."""
        try:
            unit, root = json.loads(self.service.read_bytes())
        except (OSError, ValueError):
            return None
        return Path(unit) if root == str(self.root) and Path(unit).exists() else None  # or a copy

    def require_mine(self) -> None:
        self.require()
        if self.is_door or not self.is_mine:
            raise BadInput("That is for the user who owns the home, with --home naming the home.")

    def require(self) -> None:
        if self.is_set_up:
            return
        if self.operator_key.exists():
            raise BadInput(
                f"{self.ledger} is missing. Restore it from a copy, or run "
                "`forge-cockpit setup` to start a new ledger with the same key."
            )
        raise BadInput(f"There is no home at {self.root}. Run `forge-cockpit setup` first.")

    def resolve(self, written: str) -> Path:
        """A path from a settings file. Relative ones start at the home, so a copy still works."""
        return _join(self.root, os.path.expanduser(written))  # noqa: PTH111 (~nobody is no error)

    def workspace(self, agent: str, written: str | None) -> Path:
        return self.resolve(written) if written else self.workspaces / agent

    def has_persona(self, slug: str) -> bool:
        usable = re.fullmatch(SLUG, slug) and slug not in ENGINE_NAMES
        return bool(usable) and _join(self.personas, slug).is_dir()

    def slugs(self) -> list[str]:
        if self.is_door:
            return list(json.loads(self.door.read_bytes())["personas"])
        return sorted(each.name for each in self.personas.glob("*") if self.has_persona(each.name))

    def mandate(self, slug: str) -> Path:
        return _join(self.personas, f"{slug}/mandate.json")

    def soul(self, slug: str) -> Path:
        return self.personas / slug / "soul.md"


def shipped(name: str) -> Path:
    """A folder of data: at the top of a checkout, and beside the packages in a wheel."""
    package = Path(__file__).resolve().parent
    return (
        package.parents[1] if package.parent.name == "engine" else package.parent / "forge_data"
    ) / name
