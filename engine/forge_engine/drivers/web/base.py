"""The course that every page kind takes: look, have the gates judge that, act, read back."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from forge_engine.api.views import Section
from forge_engine.drivers.protocol import A, ActFailed, Call, Intent, Kind, OutOfBounds, Perception
from forge_engine.drivers.web.arguments import MaybeTarget
from forge_engine.drivers.web.detail import about_page
from forge_engine.drivers.web.web import Facts, Plan, Web
from forge_engine.sections import text_sections
from forge_engine.web.browser.browser import Browser
from forge_engine.web.browser.cdp import CdpError
from forge_engine.web.browser.cures import CURES
from forge_engine.web.browser.tab import BLANK, Blocked, Tab
from forge_engine.web.page import targets
from forge_engine.web.page.answer import Answer
from forge_engine.web.page.page import Page
from forge_engine.web.page.targets import Element
from forge_engine.web.page.trouble import Trouble
from forge_engine.web.wall.catch import Caught
from forge_kernel.canonical import Json, sha256
from forge_kernel.detente import Evidence
from forge_kernel.errors import ForgeError

SECONDS = 90
LONGEST_NAME = 1000
ELEMENT_FACTS = ("origin", "network", "role", "name")
NOT_REPEATED = "It may have reached the page, so it was not repeated. Take a snapshot to see."
ENTRIES_LOST = (
    "What was typed or chosen in this tab was lost when the browser restarted or the page was "
    "healed, so nothing was done. Type it again, or take a snapshot to see what is left."
)
KEEP_RUNNING = " Each command starts the browser anew: keep it up with `forge-cockpit serve`."
Outcome = tuple[str, Json]  # a sentence with none of the page's words, and the detail


@dataclass(frozen=True)
class Scene:
    browser: Browser
    page: Page
    plan: Plan
    answer: Answer

    @property
    def tab(self) -> Tab:
        return self.page.tab

    @property
    def element(self) -> Element:
        return self.plan.elements[0]


class PageKind(Kind[A]):
    fact_names: ClassVar[tuple[str, ...]] = ("origin", "network")
    reversible = True  # what a page sends in answer is an act of its own, at the wall
    undo = "Whatever the page then tries to send is judged at the wall."
    cures = CURES
    needs_page: ClassVar[bool] = True  # else a blocked or sleeping page is no obstacle
    clears_dialog: ClassVar[bool] = False  # even one that the agent was told of
    free_when_empty: ClassVar[bool] = False  # on an empty tab it needs no rule

    def __init__(self, web: Web) -> None:
        self.web = web

    def touches_nothing(self, facts: Mapping[str, str]) -> bool:
        return self.free_when_empty and facts.get("origin") == BLANK

    def may_submit(self, args: A) -> bool:
        return False

    async def look(self, call: Call[A], page: Page, plan: Plan) -> None:
        """Put in the plan what the act would touch. The gates judge its elements or its cases."""

    @abstractmethod
    async def act(self, call: Call[A], scene: Scene) -> Outcome:
        """Do it and read it back. Raise Trouble if the page shows that it did not happen."""

    def describe(self, persona: str, args: A) -> Intent:
        return Intent(self.name.removeprefix("web."), {}, SECONDS, f"browser:{persona}")

    async def perceive(self, call: Call[A]) -> Perception:
        self.web.require_free(call)
        try:
            browser = await self.web.browsers.of(call.persona)
            page = self.web.page(browser)
            plan = self.web.memory(call.persona).plan = Plan()
            self.web.learn_secrets(call.persona)
            await self._look(call, browser, page, plan)
        except OutOfBounds:
            raise
        except ForgeError as error:
            raise ActFailed(str(error)) from None
        if plan.elements and not plan.trouble:
            self.web.wall.expect(self.name, call, page.tab)
        plan.url = page.tab.url
        cases = await self.cases(plan, page)
        # A command that hosts its own engine opens the page anew each time.
        documents = [each.document.prefix * self.web.resident for each in plan.elements]
        surroundings = [each.surroundings for each in plan.elements]
        seen = repr([plan.url, cases, documents, surroundings, plan.marks])

        async def preview() -> list[Section]:
            arguments = self.stored_args(call).items()
            shown = {
                "page": page.masks.text(plan.url),
                **{f"touches {n}": _in_words(case) for n, case in enumerate(cases, 1)},
                **page.masks.within(plan.marks),
                **{key: value for key, value in arguments if value not in (None, False, [], {})},
            }
            return text_sections({label: str(value) for label, value in shown.items()})

        basis = {"seen": sha256(page.masks.text(seen).encode())}
        title = " ".join(filter(None, [self.name[4:], cases[0].get("role"), cases[0]["origin"]]))
        obstacle = str(plan.trouble) if plan.trouble else None
        return Perception(basis, preview, cases, title, obstacle)

    async def cases(self, plan: Plan, page: Page) -> tuple[Facts, ...]:
        cases = list(plan.cases)
        for element in plan.elements:
            name = page.masks.text(element.name)[:LONGEST_NAME]
            named = {"role": element.role, "name": name} if element.role else {}
            cases.append(await self.web.facts_of(element) | named)
        return tuple(cases or [await self.web.facts_in(page.tab)])

    async def perform(self, call: Call[A]) -> Json:
        plan, caught = self.web.memory(call.persona).plan, Caught()
        try:
            browser = await self.web.browsers.of(call.persona)
        except ForgeError as error:
            raise ActFailed(str(error)) from None
        page = self.web.page(browser)
        try:
            if plan.trouble:
                raise plan.trouble
            if plan.delivered:
                raise Trouble(f"A fault came in the middle of it. {NOT_REPEATED}")
            with self.web.wall.acting(call, page.tab) as caught:
                summary, detail = await self._act(call, browser, page, plan, caught)
                await caught.judged()
            receipt = {"done": True, "summary": summary, "detail": detail}
        except Blocked:
            receipt = {"done": False, "summary": _why_blocked(page.tab), "detail": {}}
        except ForgeError as error:
            listed = error.candidates if isinstance(error, Trouble) else []
            doubt = f" {NOT_REPEATED}" * (plan.delivered and not isinstance(error, Trouble))
            detail = {"candidates": listed} if listed else {}
            cause = f" {caught.unreachable}" * ("SOCKS" in str(error) and bool(caught.unreachable))
            receipt = {"done": False, "summary": f"{error}{cause}{doubt}", "detail": detail}
        return receipt | {"browser": browser, "caught": caught}

    async def verify(self, call: Call[A], receipt: Json) -> Evidence:
        """`act` has read the page back, where a fault can still be healed. This tells of it."""
        browser, caught = receipt["browser"], receipt["caught"]
        # A document that was read has told its own title.
        told = len(browser.tabs) == 1 and self.web.page(browser).main.prefix
        if told and self.web.memory(call.persona).plan.quiet:
            browser.save_tabs()
        else:
            await browser.checkpoint(titles=not told)
        page = self.web.page(browser)
        detail = about_page(browser, page, caught) | receipt["detail"]
        kept = {key: detail.pop(key) for key in ("image", "held", "snapshot") if key in detail}
        detail = page.masks.within(detail) | kept  # a snapshot is masked before it is cut
        summary = page.masks.text(receipt["summary"])
        proof: Json = {"read_back": receipt["done"]}
        proof |= {key: detail[key] for key in ("changed", "cut", "held") if key in detail}
        if not receipt["done"]:
            raise ActFailed(summary, Evidence(summary, proof, detail))
        return Evidence(summary, proof, detail)

    async def heal(self, call: Call[A], primitive: str) -> None:
        await self.web.heal(call.persona, primitive)

    async def settle(self, call: Call[A]) -> Evidence | None:
        raise ActFailed(NOT_REPEATED)

    async def locate(self, page: Page, plan: Plan, at: MaybeTarget, pointer: bool = False) -> None:
        if at.aimed:
            written = at.ref or at.target
            manner = {"pointer": pointer, "exact": at.exact}
            found = await targets.locate(page, written, at.role, at.name, **manner)
            plan.elements.append(found)

    async def _look(self, call: Call[A], browser: Browser, page: Page, plan: Plan) -> None:
        try:
            if not self.needs_page:
                return await self.look(call, page, plan)
            keeps_dialog = self._keeps_dialog(page.tab)
            async with browser.attending(page.tab, dialog_ok=keeps_dialog, probe=False):
                if page.tab.blocked:
                    raise Blocked
                self._require_entries(call, page.tab)
                await self.look(call, page, plan)
        except Blocked:
            plan.trouble = Trouble(_why_blocked(page.tab))
        except Trouble as trouble:  # said once the gates have let the agent see this page
            plan.trouble = trouble

    async def _act(
        self, call: Call[A], browser: Browser, page: Page, plan: Plan, caught: Caught
    ) -> Outcome:
        tab = page.tab
        manner = {"dialog_ok": self._keeps_dialog(tab), "leaving": not self.needs_page}
        async with browser.attending(tab, **manner, probe=not self.needs_page):
            self._require_entries(call, tab)
            scene = Scene(browser, page, plan, Answer(browser, page, caught))
            if self.needs_page and not plan.elements:
                await self.require_same_origin(call, scene)
            try:
                summary, detail = await self.act(call, scene)
            except CdpError as error:
                if tab.crashed or browser.connection.closed:
                    raise
                raise Trouble(f"Chromium refused: {error.message[:200]}.") from None
        if len(plan.elements) == 1 and scene.element.locator:
            detail["locator"] = scene.element.locator
        return summary, detail

    async def require_same_origin(self, call: Call[A], scene: Scene) -> None:
        tab = scene.tab
        if (tab.url != scene.plan.url or tab.url == BLANK) and (
            (await self.web.facts_in(tab))["origin"] != call.facts["origin"]
        ):
            raise Trouble("The tab went to another site meanwhile. Ask again.")

    def _require_entries(self, call: Call[A], tab: Tab) -> None:
        """Or an empty form would be sent. The operator, in a take-over, sees the page."""
        if tab.entries_lost and self.may_submit(call.args) and not call.warrant:
            raise Trouble(ENTRIES_LOST + KEEP_RUNNING * (not self.web.resident))

    def _keeps_dialog(self, tab: Tab) -> bool:
        """A dialog that the agent was told of is the agent's to answer. Any other is a fault."""
        told = tab.dialog is not None and tab.dialog.expected
        return not self.clears_dialog and (told or not self.needs_page)


def _why_blocked(tab: Tab) -> str:
    if tab.held_navigation:
        return (
            f"This tab waits for act {tab.held_navigation}, which is held. Wait for its outcome, "
            "or work on in another tab."
        )
    return "A dialog is open and blocks the page. Answer it with web.dialog."


def _in_words(case: Facts) -> str:
    return ", ".join(f"{fact} {value}" for fact, value in case.items() if value)
