"""One persona's side of the wall. It turns a crossing into an act, and outlasts each Chromium."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

from forge_engine.drivers.protocol import Call
from forge_engine.loop import Loop, Origin
from forge_engine.tasks import Tasks
from forge_engine.web.browser.tab import Tab
from forge_engine.web.wall.bodies import Upload
from forge_engine.web.wall.catch import Caught
from forge_engine.web.wall.crossing import Crossing
from forge_engine.web.wall.doing import (
    AFTERMATH_SECONDS,
    INPUTS,
    LOOKS,
    MOST_STEPS,
    Doing,
    Picture,
    Trail,
)
from forge_engine.web.wall.noise import Allowance, Tally
from forge_engine.web.wall.policy import Policy
from forge_kernel.act import State
from forge_kernel.canonical import Json
from forge_kernel.errors import ForgeError
from forge_kernel.mandate import Tier

LOOK_SECONDS = 0.25
TOO_MANY = "The page has sent more than the inbox takes, and the rest was dropped."


class Desk:
    def __init__(
        self, persona: str, loop: Loop, policy: Policy, crossings: dict[str, Crossing]
    ) -> None:
        self.persona = persona
        self.policy = policy
        self.crossings = crossings  # of every persona, by ticket
        self.key = os.urandom(32)
        self.doing: Doing | None = None
        self.aftermath = AFTERMATH_SECONDS
        self.uploads: dict[str, Upload] = {}  # by the name that the page knows
        self.allowance = Allowance()
        self.tally = Tally()
        self.tasks = Tasks()
        self.loop = loop
        self._picture: tuple[str, Picture] | None = None  # with the act that it is for
        self._trails: WeakKeyDictionary[Tab, Trail] = WeakKeyDictionary()

    @property
    def waiting(self) -> list[Crossing]:
        return [each for each in self.crossings.values() if each.desk is self]

    def take_picture(self, act_id: str, tab: Tab) -> None:
        if not tab.blocked:
            self._picture = act_id, Picture(tab)

    @contextmanager
    def acting(self, call: Call[Any], tab: Tab) -> Iterator[Caught]:
        """An act also tells of the holds that came after the last one had answered."""
        with self._at_work(call, tab) as caught:
            yield caught
        for crossing in self.waiting:
            if crossing.untold and crossing.act and (crossing.asked_for or crossing.tab is tab):
                crossing.untold = False
                caught.hold(crossing.act)

    @contextmanager
    def _at_work(self, call: Call[Any], tab: Tab) -> Iterator[Caught]:
        act, origin = self.loop.acts.open[call.id], call.facts.get("origin", "")
        self.policy.chain = call.chain
        self.policy.refresh()
        if (call.approved and getattr(call.args, "url", None)) or self.policy.visiting(origin):
            self.policy.visit(origin)
        if self.doing and self.doing.is_input and self.doing.covers(tab) and act.kind in LOOKS:
            yield Caught(call.id)  # what comes now is still the answer to that input
            return
        restaging = act.caller.get("restaging")
        self.doing = doing = Doing(call.id, tab, Caught(call.id), act.kind in INPUTS, restaging)
        if doing.is_input:
            self._note_step(tab, call)
            if not (self._picture and self._picture[0] == call.id):
                self._picture = None
                self.take_picture(call.id, tab)
            doing.picture, self._picture = self._picture and self._picture[1], None
        try:
            yield doing.caught
        finally:
            doing.until = time.monotonic() + self.aftermath

    def steps_on(self, tab: Tab) -> tuple[str, list[Json]]:
        """The address that its document was first worked on at, and the acts since."""
        trail = self._trail_of(tab)
        return trail.url, self.loop.config.secrets().mask(trail.steps)

    def caught(self, tab: Tab | None) -> Caught:
        """Where to tell of a request from that tab. With no act at work, nobody listens."""
        return self.doing.caught if self.doing and self.doing.covers(tab) else Caught()

    async def submit(self, crossing: Crossing) -> None:
        """Whatever goes wrong here, the crossing ends, and so is aborted."""
        doing, waits = crossing.doing, False
        caught = doing.caught if doing else Caught()
        try:
            if not self._has_room(crossing):
                self.tally.add(self.tally.excess, crossing.site.origin)
                if crossing.asked_for:
                    caught.refuse(TOO_MANY)
                return
            self.crossings[crossing.ticket] = crossing
            args = {"ticket": crossing.ticket, "url": crossing.url}
            parent = doing.act if doing else None
            origin = Origin({"via": "browser"}, parent, chain=self.policy.chain)
            act = await self.loop.propose(crossing.kind, self.persona, args, origin)
            if waits := act.state is State.RUNNING:
                caught.sent.append(act.id)
            elif act.state is not State.HELD:
                caught.refuse(f"{act.title} (act {act.id}): {act.reason}")
            elif crossing.ended:
                self.loop.lapse(act.id, "The browser was lost while it waited.")
            else:
                waits = True
                crossing.held()
                crossing.untold = True
                caught.hold(act.id)
                self.tasks.spawn(self._watch(crossing, act.id))
        except ForgeError as error:  # a broken ledger, or a full disk
            caught.refuse(str(error))
        finally:
            if not waits:
                crossing.end()

    def lose(self, crossing: Crossing, why: str) -> None:
        with suppress(ForgeError):  # unrecorded, the hold stays, and a GO finds nothing to send
            self.loop.lapse(crossing.act or "", why)
        crossing.end()

    def _has_room(self, crossing: Crossing) -> bool:
        """What a rule lets through is bounded by that rule's limit."""
        loop, kind = self.loop, self.loop.kinds[crossing.kind]
        content = crossing.texts if kind.has_content else None
        verdicts = (
            loop.gatekeeper.judge(kind, whose, crossing.facts, content, self.persona)
            for whose in (self.persona, *self.policy.chain)
        )
        crossing.gated = bool(
            crossing.refusal
            or crossing.needs_go
            or loop.record.halt_seq
            or any(verdict.tier is not Tier.AUTO for verdict in verdicts)
            or not self.policy.is_clean(crossing.site, crossing.carried)
        )
        if not crossing.gated:
            return True
        doing = crossing.doing if crossing.asked_for else None
        held = sum(each.gated for each in self.waiting)
        room = self.allowance.take(crossing.title, held, doing.raised if doing else None)
        if room and doing:
            doing.raised += 1
        return room

    async def _watch(self, crossing: Crossing, act_id: str) -> None:
        def held() -> bool:
            act = self.loop.acts.open.get(act_id)
            return bool(act and act.state is State.HELD and not crossing.ended)

        while held():
            if (why := await crossing.gone()) and held():
                self.lose(crossing, why)
            await asyncio.sleep(LOOK_SECONDS)

    def _note_step(self, tab: Tab, call: Call[Any]) -> None:
        trail = self._trail_of(tab)
        cases = call.facts, *call.further
        elements = [{key: case.get(key, "") for key in ("role", "name")} for case in cases]
        step = {"act": call.id, "elements": elements}
        if step not in trail.steps:  # after a heal the same act comes again
            trail.steps = [*trail.steps, step][-MOST_STEPS:]
        self._trails[tab] = trail

    def _trail_of(self, tab: Tab) -> Trail:
        trail = self._trails.get(tab)
        return (
            trail
            if trail and trail.document == tab.documents
            else Trail(tab.url, tab.documents, [])
        )
