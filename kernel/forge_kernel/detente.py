"""The four DETENTE gates: bound, mandate, conscience and verify. Each passes or aborts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from forge_kernel.act import State
from forge_kernel.canonical import Json
from forge_kernel.errors import ForgeError
from forge_kernel.mandate import Artifact, Standing, Tier, Verdict
from forge_kernel.secrecy import Secrets, strings

FIRE_PUBLIC = "FORGECHAIN_FIRE_PUBLIC"


class Abort(ForgeError):
    """A gate has stopped the act. No GO overrides it and nothing heals it."""

    def __init__(self, gate: str, reason: str) -> None:
        super().__init__(reason)
        self.gate = gate


class Budget(NamedTuple):
    """What may be used, or what has been."""

    steps: int = 0  # acts proposed under one parent act
    holds: int = 0  # acts of one persona that wait at once
    seconds: float = 0
    heals: int = 0
    spend: int = 0  # in the smallest unit of the account that pays


@dataclass(frozen=True)
class Evidence:
    """What a read-back found."""

    summary: str
    proof: Json  # stands in the ledger for good, so no content and no hash of content
    detail: Json = field(default_factory=dict)  # lies beside it, erasable


def bound(allowed: Budget, needed: Budget) -> None:
    for name, limit, wanted in zip(Budget._fields, allowed, needed, strict=True):
        if wanted > limit:
            raise Abort("bound", f"The budget of {limit:,} {name} is spent.")


def mandate(verdict: Verdict) -> Verdict:
    if verdict.tier is Tier.BANNED:
        raise Abort("mandate", verdict.reason)
    return verdict


def conscience(
    payload: Any,
    *,
    leaves_the_box: bool,
    secrets: Secrets,
    markers: Collection[str],
    claims: Mapping[str, State | None],
    carried: Sequence[str] = (),
    credentials: Iterable[str] = (),
) -> None:
    """`claims` are the acts that the payload relies on, each with its real state.

    `carried` goes out without being stored, so it may hold the `credentials` of its destination.
    """
    # Payloads are stored, so even a note that stays on the box may hold no secret.
    if secrets.occur_in(payload) or (carried and secrets.occur_in(carried, credentials)):
        raise Abort("conscience", "The payload holds a secret. Take it out and propose again.")
    if leaves_the_box and markers:
        texts = [text.casefold() for text in strings([payload, carried])]
        if any(marker.casefold() in text for marker in markers for text in texts):
            raise Abort("conscience", "The payload holds text that is marked private.")
    for act_id, state in claims.items():
        if state is not State.DONE:
            raise Abort("conscience", f"It relies on act {act_id}, which is not verified as done.")


def public_write(
    artifact: Artifact, standings: Mapping[str, Standing], switch: str, now: int
) -> None:
    """The conscience's rules for a chain write in the clear. Passing them, it still needs a GO.

    `standings` are those of all who had a hand in it, and `switch` is the value of FIRE_PUBLIC.
    """
    for persona, standing in standings.items():
        listed = standing.signed.public_subset if standing.signed else ()
        if not any(map(artifact.is_listed_by, listed)):
            raise Abort(
                "conscience",
                f"The signed public_subset of {persona} does not list {artifact.name}. "
                "List it and sign the mandate, or write it encrypted.",
            )
        if why := standing.suspension(now):
            raise Abort("conscience", f"The public_subset of {persona} is not in force. {why}")
    if not is_on(switch):
        raise Abort(
            "conscience",
            f"Public writes are switched off. Start the engine with {FIRE_PUBLIC}=1 to allow them.",
        )


def is_on(switch: str) -> bool:
    return switch.strip().lower() in ("1", "true", "yes", "on")


def handled(receipt: Json | None) -> Json:
    """The first half of `verify`: a handler that returns nothing has failed."""
    if not receipt:
        raise Abort("verify", "The handler returned nothing, so nothing shows that it ran.")
    return receipt


def verify(evidence: Evidence | None) -> Evidence:
    if evidence is None or not evidence.proof:
        raise Abort("verify", "Reading back gave no evidence that it happened.")
    return evidence
