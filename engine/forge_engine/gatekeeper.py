"""Gathers what the kernel's gates need to know about an act, and runs them."""

from collections.abc import Callable
from typing import Any

from forge_engine import clock
from forge_engine.acts import Acts
from forge_engine.config import Config
from forge_engine.drivers.protocol import Call, Intent, Kind
from forge_engine.mandates import Mandates
from forge_engine.record import Record
from forge_engine.setbacks import counts_from
from forge_kernel import detente
from forge_kernel.act import was_only_allowed
from forge_kernel.content.classes import Content
from forge_kernel.detente import Abort, Budget
from forge_kernel.mandate import Spent, Standing, Tier, Verdict
from forge_kernel.secrecy import Secrets

BUDGET = Budget(steps=10_000, holds=5_000, seconds=clock.MAX_SECONDS + 60, heals=3)
HALTED = "The engine is halted. `forge-cockpit resume` starts it again."
UNKNOWN_USE = "After a restore each limit counts as used up, for one period of its own."
_TIERS = list(Tier)


def counter_tag(persona: str, counter: str) -> str:
    return f"limit:{persona}:{counter}"


def _weight(verdict: Verdict) -> tuple[int, bool]:
    """Of equally strict verdicts, the reason given is that of one which a limited rule made."""
    return _TIERS.index(verdict.tier), bool(verdict.counters)


class Gatekeeper:
    def __init__(self, record: Record, acts: Acts, mandates: Mandates, config: Config) -> None:
        self._record = record
        self._acts = acts
        self._mandates = mandates
        self._config = config
        # The facts of an act as they count while an earlier GO covers it, or None.
        self.under_go: Callable[[Kind[Any], str, dict[str, str]], dict[str, str] | None] = (
            lambda kind, persona, facts: None
        )
        # Why this act is a part of one that already has its GO or its rule, or None.
        self.part_of: Callable[[Kind[Any], Call[Any]], str | None] = lambda kind, call: None

    def admit(self, kind: Kind[Any], call: Call[Any], intent: Intent, secrets: Secrets) -> Verdict:
        """The gates before an act: they abort, or say whether it may run without a GO."""
        if self._record.halt_seq and not (call.warrant and call.warrant.despite_halt):
            raise Abort("bound", HALTED)
        detente.bound(BUDGET, Budget(seconds=intent.seconds))
        verdict = detente.mandate(
            Verdict(Tier.AUTO, call.warrant.reason) if call.warrant else self._strictest(kind, call)
        )
        has_go = call.warrant is not None and call.warrant.is_go
        if has_go:
            detente.mandate(self._strictest(kind, call))
        claimed = {act_id: self._acts.get(act_id) for act_id in intent.claims}
        detente.conscience(
            [call.args.model_dump(mode="json"), call.facts],
            leaves_the_box=kind.outward or not kind.reversible,
            secrets=secrets,
            markers=self._config.private_markers,
            claims={
                act_id: act.state if act and not was_only_allowed(act.proof) else None
                for act_id, act in claimed.items()
            },
            carried=intent.carried,
            credentials=intent.credentials,
        )
        if intent.needs_go and verdict.tier is Tier.AUTO and not has_go:
            return Verdict(Tier.GO_GATED, intent.needs_go)
        if intent.needs_go and verdict.tier is Tier.GO_GATED:
            return verdict._replace(reason=intent.needs_go)  # no rule would cure it
        return verdict

    def _strictest(self, kind: Kind[Any], call: Call[Any]) -> Verdict:
        """Of every mandate in the chain, on every case. Its counters are the ledger's tags."""
        covered = self.part_of(kind, call)
        verdicts = [
            (persona, self._judge_case(kind, call, persona, facts, covered))
            for persona in (call.persona, *call.chain)
            for facts in (call.facts, *call.further)
        ]
        whose, strictest = max(verdicts, key=lambda each: _weight(each[1]))
        counters = {counter_tag(p, counter) for p, each in verdicts for counter in each.counters}
        above = f"For {whose}, who handed it down: " * (whose != call.persona)
        return Verdict(strictest.tier, above + strictest.reason, tuple(sorted(counters)))

    def _judge_case(
        self,
        kind: Kind[Any],
        call: Call[Any],
        persona: str,
        facts: dict[str, str],
        covered: str | None,
    ) -> Verdict:
        """A rule that bans or gates an act holds for a part of another act too."""
        verdict = self.judge(kind, persona, facts, call.content, call.persona)
        if covered and verdict.tier is Tier.GO_GATED:
            standing = self._mandates.standing(persona).towards(call.content)
            if not standing.restricts(kind.name, facts):
                return Verdict(Tier.AUTO, covered)
        return verdict

    def foresee(
        self, kind: Kind[Any], persona: str, facts: dict[str, str], content: Content | None
    ) -> Verdict:
        """What the mandate would say of an act with these facts."""
        cases, needs_go = kind.cases_of(facts)
        verdict = max((self.judge(kind, persona, case, content) for case in cases), key=_weight)
        return (
            Verdict(Tier.GO_GATED, needs_go) if needs_go and verdict.tier is Tier.AUTO else verdict
        )

    def judge(
        self,
        kind: Kind[Any],
        persona: str,
        facts: dict[str, str],
        content: Content | None = None,
        doer: str | None = None,
    ) -> Verdict:
        """By the mandate of `persona`. `doer` is the one who acts, if that is another."""

        unknown_use = False

        def spent(counter: str, count: int, since: int) -> bool:
            nonlocal unknown_use
            ledger, restored = self._record.ledger, self._record.restored
            if unknown_use := restored is not None and counts_from(ledger, restored) > since:
                return True
            oldest = ledger.tagged(counter_tag(persona, counter), 1, skip=count - 1)
            return bool(oldest) and counts_from(ledger, oldest[0]) > since

        standing = self._mandates.standing(persona).towards(content)
        verdict = self.judge_under(standing, kind, doer or persona, facts, clock.now(), spent)
        if unknown_use and verdict.tier is Tier.GO_GATED:
            return verdict._replace(reason=f"{verdict.reason} {UNKNOWN_USE}")
        return verdict

    def judge_under(
        self,
        standing: Standing,
        kind: Kind[Any],
        persona: str,
        facts: dict[str, str],
        now: int,
        spent: Spent,
    ) -> Verdict:
        verdict = standing.judge(kind.name, facts, kind.reversible, now, spent)
        if (fact := kind.named_fact) and facts.get(fact):
            rules = standing.matching(kind.name, facts)
            if not any(fact in rule.where for rule in rules):
                cure = f'Add one for {kind.name} with "where": {{"{fact}": …}}, and sign it.'
                return Verdict(Tier.BANNED, f"No rule names the {fact} {facts[fact]}. {cure}")
        if kind.needs_no_rule and not standing.matching(kind.name, facts):
            return Verdict(Tier.AUTO, "It needs no rule, since all it can do is propose.")
        unruled = kind.touches_nothing(facts) and not standing.matching(kind.name, facts)
        if unruled and not standing.suspension(now):
            return Verdict(Tier.AUTO, "It needs no rule, since it touches nothing.")
        if kind.by_roster and not standing.restricts(kind.name, facts):
            job = self._config.signed_roster.jobs.get(facts["job"])
            if job and job.agent == persona:
                return Verdict(Tier.AUTO, "The signed roster covers it.")
        eased = verdict.tier is Tier.GO_GATED and self.under_go(kind, persona, facts)
        if eased and not standing.restricts(kind.name, facts):
            second = standing.judge(kind.name, eased, kind.reversible, now, spent)
            if second.tier is Tier.AUTO:
                return second._replace(reason="A GO covers this visit.")
        return verdict

    def may_show(self, persona: str, approved: bool) -> Callable[[str], bool]:
        """Which notes a search may quote: it must not get around the rules for reading."""
        signed = self._mandates.signed(persona)
        rules = [
            rule for rule in (signed.rules if signed else ()) if rule.covers_kind("vault.read")
        ]
        readable_is_listed = not approved and any(rule.tier is Tier.AUTO for rule in rules)

        def may_show(path: str) -> bool:
            tiers = {rule.tier for rule in rules if rule.matches("vault.read", {"path": path})}
            if tiers - {Tier.AUTO}:
                return False
            return bool(tiers) or not readable_is_listed

        return may_show
