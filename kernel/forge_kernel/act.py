"""Acts and their states. An act is the fold of its ledger entries."""

from collections.abc import Sequence
from enum import StrEnum
from operator import itemgetter
from typing import NamedTuple

from forge_kernel.canonical import Json
from forge_kernel.errors import ForgeError


class State(StrEnum):
    HELD = "held"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"  # it may have happened
    REFUSED = "refused"  # by a gate
    DENIED = "denied"  # by the operator
    EXPIRED = "expired"  # nobody answered


# Nothing leads back to `running`, which is why no act fires twice. `held` follows `held` when
# the thing previewed has changed, and the act waits again under a new digest.
TRANSITIONS: dict[State | None, frozenset[State]] = {
    None: frozenset({State.HELD, State.RUNNING, State.REFUSED, State.FAILED}),
    State.HELD: frozenset(
        {State.HELD, State.RUNNING, State.REFUSED, State.FAILED, State.DENIED, State.EXPIRED}
    ),
    State.RUNNING: frozenset({State.DONE, State.FAILED, State.UNKNOWN}),
    State.UNKNOWN: frozenset({State.DONE, State.FAILED}),
}
ENTRY_PREFIX = "act."


class IllegalTransition(ForgeError):
    """The state table does not allow this step."""


def is_open(state: State) -> bool:
    return state in TRANSITIONS


def was_only_allowed(proof: Json | None) -> bool:
    """Another program got leave, and never said what came of it."""
    return proof is not None and "allowed" in proof and "outcome" not in proof


def check_step(act_id: str, before: State | None, after: State) -> None:
    if after not in TRANSITIONS.get(before, ()):
        raise IllegalTransition(f"Act {act_id} is {before or 'new'} and cannot become {after}.")


class Act(NamedTuple):
    id: str
    state: State
    created: int
    updated: int
    kind: str
    persona: str
    title: str
    facts: dict[str, str]
    reversible: bool
    caller: Json
    parent: str | None
    reason: str
    digest: str = ""  # salted, of the payload; empty where none was kept
    expires: int | None = None
    chain: Sequence[str] = ()  # the personas that handed the work down, whose mandates bind it too
    group: str | None = None  # acts that share it are reviewed together
    asked: int = 1  # how many identical requests this hold stands for
    proof: Json | None = None  # the part of the evidence that stands in the ledger
    detail: str | None = None  # salted digest of the rest, which lies beside it


_OWN = ("id", "state", "created", "updated")
_CHANGING = Act._fields[len(_OWN) :]  # any entry may set these
HEADER = set(_CHANGING) - set(Act._field_defaults)  # what an act's first entry must hold
_STATES = {ENTRY_PREFIX + state: state for state in State}
_header = itemgetter(*(name for name in Act._fields if name in HEADER))
_OPTIONAL, _DEFAULTS = zip(*Act._field_defaults.items(), strict=True)


def advance(act: Act | None, entry: Json) -> Act:
    state, at = _STATES[entry["type"]], entry["at"]
    check_step(entry["subject"], act.state if act else None, state)
    if act is None:  # by position, since every start does this for every open act
        rest = map(entry.get, _OPTIONAL, _DEFAULTS)
        return Act._make((entry["subject"], state, at, at, *_header(entry), *rest))
    rest = map(entry.get, _CHANGING, act[len(_OWN) :])
    return Act._make((act.id, state, act.created, at, *rest))
