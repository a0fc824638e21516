"""One thing that wants to cross the wall, from its arrival until it is released or turned away."""

import secrets
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from forge_engine.api.views import Section
from forge_engine.drivers.protocol import ActFailed, Intent
from forge_engine.loop import NOT_SENT
from forge_engine.sections import filled_sections
from forge_engine.web.browser.tab import Tab
from forge_engine.web.wall.addresses import PRIVATE, Place, Site
from forge_engine.web.wall.doing import Picture
from forge_kernel.act import Act, State
from forge_kernel.canonical import Json
from forge_kernel.detente import Abort
from forge_kernel.errors import ForgeError
from forge_kernel.mandate import Tier

if TYPE_CHECKING:
    from forge_engine.web.wall.guard import WallGuard

ANSWER_SECONDS = 120
MAX_TITLE = 200
ON_PRIVATE = "This is a private address: this machine, or its own network."


def restage_tag(act_id: str) -> str:
    return f"restaged:{act_id}"


class Crossing(ABC):
    kind: ClassVar[str]
    title: str
    facts: dict[str, str]
    url: str  # masked, like all that is stored

    def __init__(self, guard: "WallGuard", site: Site, place: Place, tab: Tab | None) -> None:
        self.guard = guard
        self.desk = desk = guard.desk
        self.site = site
        self.place = place
        self.tab = tab
        self.doing = doing = desk.doing if desk.doing and desk.doing.covers(tab) else None
        self.ticket = secrets.token_hex(8)
        self.act: str | None = None
        self.gated = False
        self.untold = False  # it is held, and no act's answer has said so
        self.carried: tuple[str, ...] = ()
        self.refusal: ForgeError | None = None
        self.needs_go: str | None = None
        self.mask = desk.policy.mask()
        self.ended = False
        self._unpin = guard.browser.keep_alive()
        self._page = page = doing.tab if doing else tab
        self._document = tab.documents if tab else 0
        self._heading = self.mask.url(page.url) if page else ""
        start, steps = desk.steps_on(page) if page else ("", [])
        self.basis: Json = {"page": self.mask.url(start), "steps": steps}
        if doing and doing.restaging:
            self.basis["restaged"] = doing.restaging
            self.needs_go = "It was staged again, for a fresh review."
        if problem := desk.policy.problem:
            self.refusal = Abort("conscience", problem)

    @property
    def asked_for(self) -> bool:
        return bool(self.doing and self.doing.is_input)

    @property
    def network_warning(self) -> str:
        return ON_PRIVATE * (self.place.network == PRIVATE)

    def intent(self) -> Intent:
        return Intent(
            self.title[:MAX_TITLE],
            self.facts,
            seconds=ANSWER_SECONDS,
            tags=(restage_tag(self.basis["restaged"]),) if "restaged" in self.basis else (),
            needs_go=self.needs_go,
            carried=self.carried,
            credentials=self.desk.policy.credentials(self.site),
        )

    async def preview(self) -> list[Section]:
        picture = ""
        if self.doing and self.doing.picture:
            picture = await self.doing.picture.text()
        elif self._page and not (self._page.navigating or self._page.blocked):
            picture = await Picture(self._page).text()
        page = self.mask.text(f"{self._heading}\n\n{picture}".strip())
        shown = {**self.shown(), "the page": page or "Not known: a worker, or a tab that is gone."}
        return filled_sections(shown)

    async def release(self, *, approved: bool) -> Json:
        """The fields of the evidence."""
        self.untold = False
        try:
            if approved:
                self.desk.allowance.refund(self.title)
            return await self.let_out()
        finally:
            self.end()

    def end(self, unfired: Act | None = None) -> None:
        if unfired and unfired.state is State.DENIED:
            self.desk.allowance.mute(self.title)
        if not self.ended:
            self.ended = True
            self.desk.crossings.pop(self.ticket, None)
            self._unpin()
            self.let_go()

    def page_gone(self) -> str | None:
        if self.tab and self.tab.closed:
            return "Its tab was closed."
        if self.tab and (self.tab.crashed or self.tab.documents != self._document):
            return "Its page is gone."
        return None

    def mind_the_network(self) -> None:
        """A rule that was written for some path must not open every private address."""
        reach = self.desk.policy.reach(self.site, self.place.network)
        if reach.tier is Tier.BANNED:
            self.refusal = Abort("mandate", reach.reason)
        if reach.tier is Tier.GO_GATED and not self.desk.policy.names_origin(self.kind, self.facts):
            self.needs_go = reach.reason

    async def destination(self) -> Place:
        """Where the name leads now. A hold can outlast the answer that it was judged by."""
        place = await self.guard.resolver.place(self.site.host, self.site.port)
        if place.network == PRIVATE != self.place.network:
            raise ActFailed(f"The name now leads to a private address. {NOT_SENT}")
        if not (place.addresses or self.guard.exits.proxy):
            raise ActFailed(f"The name {self.site.host} does not resolve. {NOT_SENT}")
        if self.ended:
            raise ActFailed(f"The browser is gone. {NOT_SENT}")
        return place

    def texts(self) -> list[str] | None:
        """What it says, if that can be read whole."""
        return None

    def held(self) -> None:
        """It has become a held act."""
        return

    @abstractmethod
    def shown(self) -> dict[str, str]:
        """The review's parts, by label."""

    @abstractmethod
    async def let_out(self) -> Json: ...

    @abstractmethod
    def let_go(self) -> None:
        """Abort whatever has not gone out."""

    @abstractmethod
    async def gone(self) -> str | None:
        """Why there is nothing left to release, if that is so."""
