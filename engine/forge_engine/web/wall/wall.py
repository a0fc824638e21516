"""The wall as the engine and the page kinds use it. One for each engine, made on first use."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from forge_engine.drivers.protocol import Call, Kind
from forge_engine.home import Home
from forge_engine.loop import Loop
from forge_engine.mandates import Mandates
from forge_engine.record import HALT
from forge_engine.web.browser.folder import Folder
from forge_engine.web.browser.tab import BLANK, Tab
from forge_engine.web.wall.addresses import PRIVATE, PUBLIC, Resolver, flag_value, site_of
from forge_engine.web.wall.bodies import Upload
from forge_engine.web.wall.catch import Caught
from forge_engine.web.wall.crossing import Crossing
from forge_engine.web.wall.desk import Desk
from forge_engine.web.wall.doing import INPUTS
from forge_engine.web.wall.guard import WallGuard
from forge_engine.web.wall.launching import operators_proxy, pin_preferences
from forge_engine.web.wall.policy import Policy
from forge_kernel.canonical import Json
from forge_kernel.ledger.audit import GRANT_PREFIX

MOST_UPLOADS = 200


class Wall:
    """`Browsers(home, config, wall.guard)` gives each Chromium a guard."""

    def __init__(
        self, home: Home, loop: Loop, mandates: Mandates, crossings: dict[str, Crossing]
    ) -> None:
        self._home = home
        self._loop = loop
        self._mandates = mandates
        self._crossings = crossings
        self._desks: dict[str, Desk] = {}
        self._guards: dict[str, WallGuard] = {}
        self._resolver_for = lru_cache(maxsize=1)(Resolver)
        loop.gatekeeper.under_go = self._under_visit
        loop.record.listeners.append(self._heard)

    def guard(self, persona: str) -> WallGuard:
        proxy = operators_proxy(self._flags)
        pin_preferences(Folder(self._home, persona).profile)
        if earlier := self._guards.get(persona):  # one whose launch failed is still listening
            earlier.browser_lost()
        self._guards[persona] = WallGuard(self._desk(persona), self._resolver, proxy)
        return self._guards[persona]

    def acting(self, call: Call[Any], tab: Tab) -> AbstractContextManager[Caught]:
        """Requests made meanwhile are recorded under this act. End with `await caught.judged()`."""
        return self._desk(call.persona).acting(call, tab)

    def expect(self, kind: str, call: Call[Any], tab: Tab) -> None:
        """The page takes its picture for a review while the act is being judged and recorded."""
        if kind in INPUTS:
            self._desk(call.persona).take_picture(call.id, tab)

    @contextmanager
    def patient(self, persona: str) -> Iterator[None]:
        """Meanwhile, what a page sends counts as the last act's doing, however late it comes."""
        desk = self._desk(persona)
        usual, desk.aftermath = desk.aftermath, float("inf")
        try:
            yield
        finally:
            desk.aftermath, desk.doing = usual, None

    def holds_in(self, tab: Tab) -> list[str]:
        """The held acts that would be lost if the tab left its page."""
        waiting = (each for each in self._crossings.values() if each.tab is tab and each.gated)
        return [each.act for each in waiting if each.act and each.asked_for]

    def typed_password(self, persona: str, text: str) -> None:
        """Text that went into a password field: a review masks it wherever it turns up."""
        self._desk(persona).policy.remember_password(text)

    def masked_for_now(self, persona: str, texts: Iterable[str]) -> None:
        """What the operator has typed in a take-over. It is masked until this is next called."""
        self._desk(persona).policy.operators_texts = tuple(texts)

    def visit(self, persona: str, origin: str) -> None:
        """For a GO whose review has said that it opens this origin."""
        self._desk(persona).policy.visit(origin)

    def crossing_of(self, act_id: str) -> Crossing | None:
        return next((each for each in self._crossings.values() if each.act == act_id), None)

    def uploaded(self, persona: str, paths: Iterable[Path]) -> None:
        """Files that a page was handed. A form that carries any other is never sent."""
        uploads = self._desk(persona).uploads
        for path in paths:
            uploads.pop(path.name, None)
            with suppress(OSError):
                uploads[path.name] = Upload.of(path)
        for name in list(uploads)[:-MOST_UPLOADS]:
            del uploads[name]

    def facts_now(self, url: str) -> dict[str, str] | None:
        """`address_facts` without waiting, or None if the name has to be resolved first."""
        if url == BLANK:
            return {"origin": BLANK, "network": PUBLIC}
        site = site_of(url)
        place = self._resolver.known(site.host, site.port)
        return {"origin": site.origin, "network": place.network} if place else None

    async def address_facts(self, url: str) -> dict[str, str]:
        """`origin` and `network`. Raises OutOfBounds for a banned scheme."""
        if facts := self.facts_now(url):
            return facts
        site = site_of(url)
        place = await self._resolver.place(site.host, site.port)
        return {"origin": site.origin, "network": place.network}

    def dropped(self) -> list[Json]:
        """What was only counted since the engine started, most first."""
        rows = [
            {"persona": persona, "origin": origin, "why": why, "count": count}
            for persona, desk in self._desks.items()
            for why, counts in (("analytics", desk.tally.analytics), ("excess", desk.tally.excess))
            for origin, count in counts.items()
        ]
        return sorted(rows, key=lambda row: row["count"], reverse=True)

    async def close(self) -> None:
        for guard in self._guards.values():
            guard.shut("The engine was shut down while it waited.")
        for desk in self._desks.values():
            await desk.tasks.cancel()

    @property
    def _flags(self) -> tuple[str, ...]:
        return self._loop.config.signed_settings.browser.flags

    @property
    def _resolver(self) -> Resolver:
        return self._resolver_for(flag_value(self._flags, "host-resolver-rules") or "")

    def _desk(self, persona: str) -> Desk:
        if persona not in self._desks:
            policy = Policy(self._home, self._loop, self._mandates, persona)
            self._desks[persona] = Desk(persona, self._loop, policy, self._crossings)
        return self._desks[persona]

    def _under_visit(
        self, kind: Kind[Any], persona: str, facts: dict[str, str]
    ) -> dict[str, str] | None:
        """While a GO keeps a private origin open, work on its pages is judged as if public."""
        private = kind.reversible and facts.get("network") == PRIVATE
        if private and self._desk(persona).policy.visiting(facts.get("origin", "")):
            return {**facts, "network": PUBLIC}
        return None

    def _heard(self, entry: Json) -> None:
        if entry["type"].startswith(GRANT_PREFIX):
            for desk in self._desks.values():
                desk.policy.refresh()
        elif entry["type"] == HALT:
            for persona, guard in self._guards.items():
                self._desk(persona).policy.end_visits()
                guard.cut_sockets()
