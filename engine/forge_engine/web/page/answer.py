"""Waiting, on events, for what a page does in answer to an act."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from forge_engine.web.browser.activity import Request
from forge_engine.web.browser.browser import Browser
from forge_engine.web.browser.tab import BLANK, NAVIGATION_SECONDS, NEWS_SECONDS, Blocked, Tab
from forge_engine.web.page import outline
from forge_engine.web.page.document import Document
from forge_engine.web.page.page import Page
from forge_engine.web.page.trouble import Left
from forge_engine.web.wall.catch import Caught
from forge_kernel.canonical import Json

T = TypeVar("T")
# Each of these ends a wait that the event itself usually ends far sooner.
FIRST_SIGN_MILLISECONDS = 300  # before an act is said to have changed nothing
REQUESTS_SECONDS = 2.0
BODY_SECONDS = 0.2
LOAD_SECONDS = 5.0  # once the document is there, for the rest of the page
DOWNLOAD_SECONDS = 5.0
MOST_ROUNDS = 3  # of requests that lead to more requests
CHANGES_BYTES = 4000
AWAITED = ("XHR", "Fetch", "Document", "Script")


class Answer:
    """Made before the act, to know what came after it."""

    def __init__(self, browser: Browser, page: Page, caught: Caught) -> None:
        self._browser, self._page, self._caught = browser, page, caught
        self._tab = tab = page.tab
        self._documents, self._was_loading, self._url = tab.documents, tab.loading, tab.url
        self._requests = set(tab.activity.requests)
        self._given_up: set[str] = set()
        self._tabs = set(browser.tabs)
        self._last_download = tab.downloads[-1] if tab.downloads else None
        self._chooser = page.chooser

    @property
    def leaving(self) -> bool:
        tab = self._tab
        began = tab.navigating or (tab.loading and not self._was_loading)
        return began or tab.closed or self.new_document

    @property
    def new_document(self) -> bool:
        return self._tab.documents != self._documents

    async def unless_leaving(self, work: Awaitable[T]) -> T | None:
        """A tab on its way to another page answers nothing until the server has."""
        return await self._unless(work, lambda: self.leaving)

    async def to_input(
        self, document: Document, *, expected: bool, report: Json | None = None
    ) -> Json:
        """`changed`, with `changes` or `snapshot`. A change that is `expected` is waited for.

        `report` is the document's own, if it has given one since the input.
        """
        reports = [report] if report and not document.parent else await self._reports(document, 0)
        if expected and reports and not any(each["changed"] for each in reports):
            waiting = self._reports(document, FIRST_SIGN_MILLISECONDS)
            reports = await self._unless(waiting, self.stirred) or reports
        for _ in range(MOST_ROUNDS):
            if reports and not (self.leaving or self._unfinished()):
                break
            await self.until_loaded()
            if self.new_document or self._tab.blocked or self._tab.closed:
                break
            reports = await self._reports(document, 0)
            if self._caught.held or document.gone:
                break
        await self._side_effects()
        if self._tab.blocked or self._tab.closed or self._tab.navigating:
            return {"changed": True}
        if self.new_document or document.gone:
            return {"changed": True, **await self.snapshot()}
        changed = self.stirred() or any(each["changed"] for each in reports)
        lines = [(depth, text) for each in reports for depth, text, *_ in each["lines"]]
        note = "# Cut: more has changed. Take a snapshot."
        changes = outline.capped(lines, self._page.masks, CHANGES_BYTES, note).text
        return {"changed": changed, **({"changes": changes} if changes else {})}

    async def until_loaded(self) -> None:
        """Until the page and what it asked for are there, or something stands in the way."""
        tab = self._tab
        if self.leaving:
            await tab.until(
                lambda: not tab.loading or self.new_document or self._stuck(), NAVIGATION_SECONDS
            )
            self.expect_reading()
            await tab.settled(LOAD_SECONDS if self.new_document else 0)
        await self.until_fetched()

    def expect_reading(self) -> None:
        if self.new_document and not self._stuck():
            self._page.main.warm()

    async def until_fetched(self) -> None:
        caught = self._caught
        if self._loads():
            stopped = self._tab.begin(caught.stopped.wait())
            try:
                await self._tab.until(
                    lambda: not self._loads() or caught.held or self._stuck(), REQUESTS_SECONDS
                )
            finally:
                stopped.cancel()
        if not caught.held:  # a body that the page never reads never finishes
            await self._tab.until(lambda: not self._unfinished() or self._stuck(), BODY_SECONDS)
            self._given_up |= {each.id for each in self._unfinished()}

    async def held(self) -> list[str]:
        await self._caught.judged()
        return self._caught.held

    async def snapshot(self) -> Json:
        """Of the document that the tab comes to rest on."""
        for _ in range(MOST_ROUNDS):
            if self._tab.blocked or self._tab.closed or self._tab.navigating:
                break
            with suppress(Left, Blocked):
                excerpt = await outline.snapshot(self._page.main, self._page.masks)
                if not self._tab.navigating:
                    return {"snapshot": excerpt.text, "cut": excerpt.cut}
            await self._tab.settled(LOAD_SECONDS)
        return {}

    async def until_downloaded(self) -> None:
        tab = self._tab
        if self._downloaded():
            await tab.until(lambda: tab.downloads[-1].state != "running", DOWNLOAD_SECONDS)

    async def _side_effects(self) -> None:
        for opened in set(self._browser.tabs) - self._tabs:
            await _until_shown(opened)
        if self._was_given_no_page():  # the news of a download may come after the load's end
            await self._tab.until(lambda: self._downloaded() or self._stuck(), NEWS_SECONDS)
        await self.until_downloaded()

    async def _reports(self, document: Document, patience: int) -> list[Json]:
        """From the document and those around it. Empty if the tab cannot answer now."""
        asked = (
            each.ask("report", patience=patience * (each is document), budget=CHANGES_BYTES)
            for each in document.lineage()
        )

        async def in_turn() -> list[Json]:
            return [await question for question in asked]

        return await self.unless_leaving(in_turn()) or []

    async def _unless(self, work: Awaitable[T], interrupted: Callable[[], bool]) -> T | None:
        task = self._tab.begin(work)
        try:
            await self._tab.wait_for(lambda: task.done() or interrupted())
            with suppress(Left, Blocked):
                return task.result() if task.done() else None
            return None
        finally:
            task.cancel()

    def _stuck(self) -> bool:
        return self._tab.blocked or self._tab.closed or self._tab.crashed

    def _loads(self) -> bool:
        return any(each.type != "Fetch" or each.status is None for each in self._unfinished())

    def _unfinished(self) -> list[Request]:
        return [
            request
            for key, request in self._tab.activity.requests.items()
            if not request.finished
            and request.type in AWAITED
            and not (key in self._requests or key in self._given_up)
        ]

    def _was_given_no_page(self) -> bool:
        """The tab asked for a document, the server sent one, and yet the old one stays."""
        return not (self.new_document or self._tab.navigating) and any(
            (request.type, request.status, request.frame) == ("Document", 200, self._tab.id)
            for key, request in self._tab.activity.requests.items()
            if key not in self._requests
        )

    def _downloaded(self) -> bool:
        return bool(self._tab.downloads) and self._tab.downloads[-1] is not self._last_download

    def stirred(self) -> bool:
        """Signs of an answer that do not show in the document."""
        tab, caught = self._tab, self._caught
        asked = (each for key, each in tab.activity.requests.items() if key not in self._requests)
        return bool(
            self.leaving
            or tab.url != self._url
            or any(request.type in AWAITED for request in asked)
            or set(self._browser.tabs) != self._tabs
            or self._page.chooser is not self._chooser
            or self._downloaded()
            or caught.held
            or caught.refused
        )


async def _until_shown(tab: Tab) -> None:
    await tab.until(
        lambda: (tab.url != BLANK and not tab.loading) or tab.blocked or tab.closed,
        REQUESTS_SECONDS,
    )
