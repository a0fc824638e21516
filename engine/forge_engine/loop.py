"""The one loop: perceive, propose, gates, then a hold or the act itself.

Nothing awaits between the last look at the gates and the commit that marks an act `running`.
So a halt, a ban, a denial or a second GO comes either wholly before that commit or after it.
"""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from forge_engine import clock
from forge_engine.acts import Acts
from forge_engine.config import Config
from forge_engine.drivers.protocol import (
    ActFailed,
    Call,
    Intent,
    Kind,
    OutOfBounds,
    Perception,
    Warrant,
)
from forge_engine.drivers.registry import Kinds
from forge_engine.firing import Firing
from forge_engine.gatekeeper import BUDGET, HALTED, Gatekeeper
from forge_engine.holding import Holding, payload_for_review, payload_of
from forge_engine.persona.actor import DELEGATE
from forge_engine.record import HALT, Record
from forge_engine.turns import Turns
from forge_kernel import detente, go
from forge_kernel.act import Act, State, is_open
from forge_kernel.authority import Signer
from forge_kernel.canonical import Json, compact
from forge_kernel.detente import Abort, Budget
from forge_kernel.envelope import Envelope
from forge_kernel.errors import ForgeError, NotAuthorised
from forge_kernel.ledger.writer import Draft
from forge_kernel.mandate import Tier
from forge_kernel.schema import suggest, validate

PERCEIVE_SECONDS = 60
MAX_REASON = 2000
APPROVED_TAG, DENIED_TAG = "approved", "denied"  # what rules are suggested from
NOT_SENT = "It was not sent."
VOID = "What it would change was edited after the preview, so the GO is void. Review it again."


@dataclass(frozen=True)
class Origin:
    """Who asked, as the engine saw it. No client supplies this."""

    caller: Json
    parent: str | None = None
    warrant: Warrant | None = None
    chain: tuple[str, ...] = ()  # for an act with no parent to tell whose work it is


@dataclass
class Loop:
    record: Record
    acts: Acts
    config: Config
    gatekeeper: Gatekeeper
    firing: Firing
    kinds: Kinds

    def __post_init__(self) -> None:
        self._turns = Turns()
        self._holding = Holding(self.record, self.acts, self.config)
        self._stepped: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.acts.listeners.append(self._after_step)

    async def propose(
        self, name: str, persona: str, given: Json, origin: Origin, act_id: str | None = None
    ) -> Act:
        """Returns once the act is recorded: held, running or ended.

        That may be an identical act which already waits, unless the caller has chosen the id.
        """
        self.record.require_sound()
        compact([name, given])  # what cannot be recorded is bad input, before anything else
        may_merge = act_id is None
        act_id, chain = act_id or self.acts.new_id(), self._chain(origin)
        kind, secrets = self.kinds.get(name), self.config.secrets()
        name = secrets.mask(name)[:100]
        under = [child_tag(origin.parent)] if origin.parent else []
        header: Json = {
            "kind": name,
            "persona": persona,
            "title": name,
            "facts": {},
            "reversible": kind is not None and kind.reversible,
            "caller": secrets.mask(origin.caller),
            "parent": origin.parent,
            **({"chain": list(chain)} if chain else {}),
        }
        async with AsyncExitStack() as turn:
            try:
                if kind is None:
                    raise Abort("mandate", f"Unknown kind. {suggest(name, self.kinds)}")
                args = validate(kind.arguments, given, f"the arguments of {name}")
                await kind.reach(args)
                intent = kind.describe(persona, args)
                header |= secrets.mask({"title": intent.title, "facts": intent.facts})
                header |= {"group": intent.group} if intent.group else {}
                call = Call(
                    act_id, persona, args, intent.facts, warrant=origin.warrant, chain=chain
                )
                detente.bound(BUDGET, Budget(steps=self.firing.count_step(origin.parent)))
                verdict = self.gatekeeper.admit(kind, call, intent, secrets)
                seen = await self._perceive(kind, call, intent, turn)
                call = _as_seen(kind, call, seen)
                if seen.needs_go and not intent.needs_go:
                    intent = replace(intent, needs_go=seen.needs_go)
                if seen.cases:
                    header |= secrets.mask({"title": seen.title or intent.title})
                    header |= secrets.mask({"facts": call.facts})
                # A limit may have run out, or a halt come, meanwhile. And only now can a
                # playbook tell that a request is a part of its own act.
                if verdict.tier is Tier.AUTO or seen.cases or call.content:
                    verdict = self.gatekeeper.admit(kind, call, intent, secrets)
                if verdict.tier is Tier.GO_GATED and seen.obstacle:
                    raise ActFailed(seen.obstacle)
                if verdict.tier is Tier.GO_GATED:
                    payload = await payload_for_review(kind, call, intent, seen, secrets)
                    header |= {"reason": verdict.reason, **_tagged(*under)}
                    return self._holding.hold(kind, call, payload, header, may_merge)
            except (Abort, OutOfBounds, ActFailed) as stop:
                return self._stopped(act_id, stop, header)
            counters = verdict.counters
            header |= {"reason": verdict.reason, **_tagged(*intent.tags, *counters, *under)}
            act = self.acts.step_with(act_id, State.RUNNING, payload_of(kind, call), **header)
            self.firing.start(kind, call, intent, turn.pop_all())
            return act

    async def carry_out(self, name: str, persona: str, given: Json, origin: Origin) -> Act:
        """`propose`, and wait for how it ends."""
        return await self.firing.outcome((await self.propose(name, persona, given, origin)).id)

    async def approve(self, signed: Json) -> Act:
        """Spend a GO. Returns once the act is running, or is held anew, or has ended."""
        self.record.require_sound()
        envelope = Envelope.read(signed)
        act = self._cleared(envelope, clock.now())
        if (stored := self.acts.payload(act)) is None or act.kind not in self.kinds:
            raise ForgeError(f"Act {act.id} cannot run: its payload or its driver is gone.")
        kind, secrets = self.kinds[act.kind], self.config.secrets()
        args = validate(kind.arguments, stored["args"], "the stored arguments")
        await kind.reach(args)  # if it fails, the act goes on waiting
        async with AsyncExitStack() as turn:
            try:
                intent = kind.describe(act.persona, args)
                chain = tuple(act.chain)
                call = Call(act.id, act.persona, args, intent.facts, approved=True, chain=chain)
                seen = await self._perceive(kind, call, intent, turn)
                call = _as_seen(kind, call, seen)
                self._cleared(envelope, now := clock.now())
                verdict = self.gatekeeper.admit(kind, call, intent, secrets)
                if seen.obstacle:
                    raise ActFailed(f"The GO is void. {seen.obstacle}")
                shown = stored["facts"], stored.get("further", []), stored["basis"]
                if (call.facts, secrets.mask(call.further), call.basis) != shown:
                    payload = await payload_for_review(kind, call, intent, seen, secrets)
                    self._cleared(envelope, clock.now())
                    title = seen.title or intent.title
                    anew = secrets.mask({"title": title, "facts": call.facts, "reason": VOID})
                    return self.acts.step_with(act.id, State.HELD, payload, **anew)
            except (Abort, OutOfBounds, ActFailed) as stop:
                self._cleared(envelope, clock.now())
                return self._stopped(act.id, stop, {})
            signer = self.record.ledger.authority.signer_of(envelope)
            # In a chain, the GO answers one mandate, and another's limit may be what allows it.
            counters = verdict.counters if act.chain else ()
            tags = _tagged(*intent.tags, *counters, *[APPROVED_TAG] * (not signer.delegated))
            spent = {"go": signed, **_approval(signer, envelope), **tags}
            act = self.acts.step(act.id, State.RUNNING, (), now, **spent)
            self.firing.start(kind, call, intent, turn.pop_all())
            return act

    def deny(self, act_id: str, reason: str, digest: str | None, origin: Origin) -> Act:
        self.expire_holds()
        act = self.acts.find(act_id)
        if act.state is not State.HELD:
            raise go.not_waiting(act.id, act.state, act.reason)
        if digest is not None and digest != act.digest:
            raise NotAuthorised(f"Act {act.id} has changed since it was shown. Review it again.")
        said = self.config.secrets().mask(reason).strip()[:MAX_REASON] or "Denied."
        return self.acts.step(
            act.id, State.DENIED, reason=said, by=origin.caller, tags=[DENIED_TAG]
        )

    def expire_holds(self) -> int | None:
        """End the holds that nobody answered in time. Returns when the next one is due."""
        now, due = clock.now(), []
        for act in self.acts.in_state(State.HELD):
            if act.expires is not None and act.expires <= now and not self.record.broken:
                reason = "Nobody answered in time. That is not a denial: it can be proposed again."
                if self.is_perishable(act):
                    reason = f"Nobody answered in time. {NOT_SENT}"
                self.acts.step(act.id, State.EXPIRED, reason=reason)
            elif act.expires is not None:
                due.append(act.expires)
        return min(due, default=None)

    def is_perishable(self, act: Act) -> bool:
        return self.kinds.is_perishable(act.kind)

    def lapse(self, act_id: str, why: str) -> None:
        """End a hold because what it holds is gone. An act that no longer waits stays as it is."""
        if (act := self.acts.open.get(act_id)) and act.state is State.HELD:
            self.acts.step(act.id, State.EXPIRED, reason=f"{why} {NOT_SENT}")

    def lapse_perishable(self, why: str) -> None:
        perishable = set(filter(self.kinds.is_perishable, self.kinds))
        for act in [act for act in self.acts.open.values() if act.kind in perishable]:
            self.lapse(act.id, why)

    async def wait(self, act_id: str, seconds: float) -> Act:
        """The act once it is neither held nor running, or as it is when the time is up."""
        act = self.acts.find(act_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (act := self.acts.find(act.id)).state in (State.HELD, State.RUNNING):
                    stepped = self._stepped.setdefault(act.id, asyncio.Event())
                    await stepped.wait()
        return act

    async def halt(self, origin: Origin) -> int:
        """Stop every running act, even if the halt cannot be recorded. Returns how many."""
        try:
            if not self.record.halt_seq:
                self.record.append(Draft(HALT, "", {"by": origin.caller}))
            self.lapse_perishable("The operator halted the engine.")
        finally:
            stopped = await self.firing.interrupt_all("The operator halted the engine.", halt=True)
        return stopped

    def _chain(self, origin: Origin) -> tuple[str, ...]:
        if (parent := self.acts.get(origin.parent) if origin.parent else None) is None:
            return origin.chain
        return *parent.chain, *[parent.persona] * (parent.kind == DELEGATE)

    def _after_step(self, before: Act | None, act: Act) -> None:
        if stepped := self._stepped.pop(act.id, None):
            stepped.set()
        was_held = before is not None and before.state is State.HELD
        if was_held and not is_open(act.state) and act.kind in self.kinds:
            self.kinds[act.kind].dropped(act)

    def _cleared(self, envelope: Envelope, now: int) -> Act:
        """The act that this GO lets start now."""
        act = self.acts.find(str(envelope.statement.get("act")))
        go.check(envelope, self.record.ledger.authority, act, now)
        if self.record.halt_seq:
            raise ForgeError(HALTED)
        return act

    async def _perceive(
        self, kind: Kind[Any], call: Call[Any], intent: Intent, turn: AsyncExitStack
    ) -> Perception:
        try:
            async with asyncio.timeout(PERCEIVE_SECONDS):
                await turn.enter_async_context(self._turns.on(intent.resource))
                return await self.firing.healing(kind, call, kind.perceive)
        except TimeoutError:
            raise ActFailed(f"It could not begin within {PERCEIVE_SECONDS} s.") from None

    def _stopped(self, act_id: str, stop: ForgeError, header: Json) -> Act:
        """No payload is kept of an act that a gate turned away: it may hold a secret."""
        body = {**header, "reason": self.config.secrets().mask(str(stop))}
        if isinstance(stop, ActFailed):
            return self.acts.step(act_id, State.FAILED, **body)
        gate = stop.gate if isinstance(stop, Abort) else "bound"
        return self.acts.step(act_id, State.REFUSED, gate=gate, **body)


def child_tag(parent: str) -> str:
    """Marks the acts that were held or started under another."""
    return f"under:{parent}"


def _as_seen(kind: Kind[Any], call: Call[Any], seen: Perception) -> Call[Any]:
    facts, *further = seen.cases or (call.facts,)
    content = (seen.content or (lambda: kind.content(call.args))) if kind.has_content else None
    return replace(call, basis=seen.basis, facts=facts, further=tuple(further), content=content)


def _tagged(*tags: str) -> Json:
    return {"tags": list(tags)} if tags else {}


def _approval(signer: Signer, envelope: Envelope) -> Json:
    if not signer.delegated:
        return {"reason": f"Approved by {signer.name}."}
    whose_word = str(envelope.statement.get("person", "its holder"))[:100]
    reason = f"Approved by {whose_word}, delegated: through the key of {signer.name}."
    return {"reason": reason, "delegated": {"signer": signer.name, "person": whose_word}}
