"""One tab: where it is, what blocks it, and ways to wait for it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from forge_engine.web.browser.activity import Activity, ConsoleMessage, Request
from forge_engine.web.browser.cdp import CdpError, CdpGone, Session
from forge_engine.web.browser.command import HEIGHT, WIDTH
from forge_engine.web.browser.downloads import Download
from forge_kernel.canonical import Json

T = TypeVar("T")
BLANK = "about:blank"
NAVIGATION_SECONDS = 30.0
NEWS_SECONDS = 5.0
Outcome = Literal["loaded", "dialog", "held", "closed", "timeout"]


class Blocked(Exception):
    """A dialog or a navigation held at the wall keeps the page from answering."""


@dataclass(frozen=True)
class Dialog:
    type: str  # alert, confirm, prompt or beforeunload
    message: str
    default: str
    expected: bool  # it opened during an action, whose reply names it


class Tab:
    def __init__(self, session: Session, opener: "Tab | None" = None) -> None:
        self.session = session
        self.id = session.target_id  # also the id of its main frame
        self.opener_id = opener.id if opener else None
        self.frame_sessions: dict[str, Session] = {}  # by frame id: iframes in other processes
        self.url = BLANK
        self.title = ""
        self.dialog: Dialog | None = None
        self.downloads: deque[Download] = deque(maxlen=50)
        self.documents = 0  # how many it has shown
        self.loading = False  # from the wish to navigate until the load event
        self.navigating = False  # until the new document is there: Chromium holds commands back
        self.awaiting_server = False
        self.asleep = False  # restored, and `url` is not loaded until the tab is used
        self.entered = False  # text was typed, or an option chosen, in this document
        self.entries_lost = False  # to a restart or a heal, and the agent has not caught up
        self.untouched = opener is None  # no page or script can have written into it
        self._last_page: str = opener.source if opener else ""
        self.attended = 0
        self.crashed = self.closed = False
        self.activity = Activity(self.wake)
        self._held_navigation: str | None = None
        self._loader = self._pending = ""
        self.focused = False
        self._waiters: set[asyncio.Future[None]] = set()
        self._listen()
        self.ready = asyncio.create_task(self._catch_up())

    @property
    def sessions(self) -> list[Session]:
        """Those that can answer: not a frame whose navigation is held."""
        return [self.session, *(each for each in self.frame_sessions.values() if not each.held)]

    @property
    def empty(self) -> bool:
        return self.untouched and self.url == BLANK

    @property
    def source(self) -> str:
        """Its address. For a blank document that a page has made, the address of that page."""
        inherits = self.url.startswith("about:") and not self.empty
        return (inherits and self._last_page) or self.url

    @property
    def console(self) -> deque[ConsoleMessage]:
        return self.activity.console

    @property
    def requests(self) -> list[Request]:
        return list(self.activity.requests.values())

    @property
    def status(self) -> int:
        """The HTTP status of its document, or 0."""
        return next((each.status for each in self.requests if each.type == "Document"), None) or 0

    @property
    def held_navigation(self) -> str | None:
        """The act that this tab's navigation waits for. The wall sets and clears it."""
        return self._held_navigation

    @held_navigation.setter
    def held_navigation(self, act_id: str | None) -> None:
        self._held_navigation = act_id
        self.wake()

    @property
    def blocked(self) -> bool:
        return bool(self.dialog or self._held_navigation)

    def note_entry(self) -> None:
        self.entered, self.entries_lost = True, False

    def sleep_at(self, url: str, *, had_entries: bool) -> None:
        """It stands for a page that was lost, and loads that when it is next used."""
        self.url, self.title, self.asleep = url, "", True
        self.entered, self.entries_lost = False, had_entries

    @property
    def has_entries(self) -> bool:
        """As far as the agent knows."""
        return self.entered or self.entries_lost

    def wake(self) -> None:
        """Have every `until` look at its condition again."""
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def begin(self, work: Awaitable[T]) -> asyncio.Future[T]:
        """Start `work`, whose end wakes every `until`. Nobody need ask how it went."""

        def ended(task: asyncio.Future[T]) -> None:
            # A cancelled `gather` ends later, with an exception that asyncio would log as unseen.
            if not task.cancelled():
                task.exception()
            self.wake()

        task = asyncio.ensure_future(work)
        task.add_done_callback(ended)
        return task

    async def until(self, condition: Callable[[], object], seconds: float | None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait_for(condition)
        return bool(condition())

    async def wait_for(self, condition: Callable[[], object]) -> None:
        while not condition():
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.add(waiter)
            try:
                await waiter
            finally:
                self._waiters.discard(waiter)

    async def settled(self, seconds: float = NAVIGATION_SECONDS) -> Outcome:
        """Wait for the first of: the page has loaded, a dialog is open, a navigation is held."""
        await self.until(
            lambda: not self.loading or self.blocked or self.closed or self.crashed, seconds
        )
        if self.crashed or self.session.connection.closed:
            raise CdpGone("The page has crashed.")
        if self.closed:
            return "closed"
        if self.blocked:
            return "dialog" if self.dialog else "held"
        return "timeout" if self.loading else "loaded"

    async def unless_blocked(self, work: Awaitable[T]) -> T:
        """What `work` gives, or `Blocked` as soon as a dialog or a hold stands in its way."""
        task = self.begin(work)
        try:
            if self.blocked:  # it is sent even so: a navigation may be what unblocks
                await asyncio.sleep(0)
            await self.wait_for(lambda: task.done() or self.blocked)
            if task.done():
                return task.result()
            raise Blocked
        finally:
            task.cancel()

    async def navigate(self, url: str, seconds: float = NAVIGATION_SECONDS) -> Outcome:
        """Always a GET. Raises `CdpError` with Chromium's `net::ERR_…` when the page is not had."""
        self.asleep = self.crashed = False
        self._held_navigation = None  # the new navigation takes its place
        downloads = list(self.downloads)
        try:
            async with asyncio.timeout(seconds):
                sent = self.session.send("Page.navigate", {"url": url}, timeout=None)
                answer = await self.unless_blocked(sent)
                problem = answer.get("errorText")
                if answer.get("isDownload"):  # the news of its start may come after this answer
                    await self.until(lambda: list(self.downloads) != downloads, NEWS_SECONDS)
                if (loader := answer.get("loaderId")) and problem != "net::ERR_ABORTED":
                    self.loading = self.loading or self._loader != loader
                elif not problem:  # within the document, which tells of it only afterwards
                    await self.unless_blocked(self.session.send("Page.getFrameTree"))
                outcome = await self.settled(seconds)
                if loader and not problem and outcome == "loaded" and self.url == BLANK != url:
                    # On a busy machine a new tab's first page can arrive untold.
                    tree = await self.unless_blocked(self.session.send("Page.getFrameTree"))
                    self._committed(tree["frameTree"], None)
        except Blocked:
            return await self.settled(0)
        except TimeoutError:
            if self.navigating:  # or the tab would answer nothing until the server does
                self.session.post("Page.stopLoading")
            return "timeout"
        if problem and not answer.get("isDownload"):
            raise CdpError("Page.navigate", problem)
        if url == self.url == BLANK and outcome == "loaded" and not self.opener_id:
            self.untouched = True
        return outcome

    async def reopen(self, seconds: float) -> None:
        """Load a sleeping tab. Past `seconds`, a page that has arrived need not be complete."""
        shown = self.documents
        loading = self.begin(self.navigate(self.url))
        try:
            await self.until(loading.done, seconds)
            await self.wait_for(lambda: loading.done() or self.documents > shown)
        finally:
            if not loading.cancel():
                loading.result()

    async def focus(self) -> None:
        """Have it behave as the tab in front, whatever opens over it.

        Only for a page at rest: a renderer that gets this in the middle of a navigation crashes.
        """
        if not (self.focused or self.navigating):
            await self.session.send("Emulation.setFocusEmulationEnabled", {"enabled": True})
            self.focused = True

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.session.post("Emulation.setDeviceMetricsOverride", size)

    async def answer_dialog(self, accept: bool, text: str | None = None) -> None:
        dialog = self.dialog
        answer: Json = {"accept": accept} | ({} if text is None else {"promptText": text})
        try:
            await self.session.send("Page.handleJavaScriptDialog", answer)
        finally:
            if self.dialog is dialog:
                self.dialog = None

    def end(self) -> None:
        self.closed, self.dialog = True, None
        self.wake()

    def _listen(self) -> None:
        session = self.session
        for event, handler in {
            "Page.frameRequestedNavigation": self._requested,
            "Page.frameStartedNavigating": self._started,
            "Page.frameStartedLoading": self._loads,
            "Page.frameStoppedLoading": self._stopped,
            "Page.navigatedWithinDocument": self._moved,
        }.items():
            self._on_main_frame(event, handler)
        session.on("Page.frameNavigated", self._committed)
        session.on("Page.javascriptDialogOpening", self._dialog_opened)
        session.on("Page.javascriptDialogClosed", self._dialog_closed)
        session.on("Network.responseReceivedExtraInfo", self._server_answered)
        session.on("Inspector.targetCrashed", self._crashed)
        session.post("Page.enable")
        session.post("Inspector.enable")
        self.resize(WIDTH, HEIGHT)
        self.activity.follow(session)

    async def _catch_up(self) -> None:
        """A document that arrives before the renderer has read `Page.enable` is never announced."""
        with suppress(CdpError, CdpGone):
            tree = (await self.session.send("Page.getFrameTree", timeout=None))["frameTree"]
            if not self.documents and tree["frame"]["url"].startswith("http"):
                self._committed(tree, None)

    def _on_main_frame(self, event: str, handler: Callable[[Json], None]) -> None:
        def hear(params: Json, _: str | None) -> None:
            if params["frameId"] == self.id:
                handler(params)
                self.wake()

        self.session.on(event, hear)

    def _requested(self, event: Json) -> None:
        if event["disposition"] == "currentTab" and event["url"].startswith("http"):
            self.loading = True

    def _started(self, event: Json) -> None:
        if "samedocument" not in event["navigationType"].lower():
            self.loading = self.navigating = True
            self.awaiting_server = event["url"].startswith("http")
            self._pending = event["loaderId"]

    def _loads(self, _: Json) -> None:
        self.loading = True

    def _server_answered(self, event: Json, _: str | None) -> None:
        if self.awaiting_server and event["requestId"] == self._pending:
            self.awaiting_server = event["statusCode"] in (301, 302, 303, 307, 308)

    def _stopped(self, _: Json) -> None:
        self.loading = self.navigating = self.awaiting_server = False

    def _moved(self, event: Json) -> None:
        self.url = event["url"]

    def _committed(self, event: Json, _: str | None) -> None:
        frame = event["frame"]
        if frame["id"] != self.id:
            return
        if not self.asleep:
            self.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
        if not frame["url"].startswith("about:"):
            self._last_page = self.url
        self.untouched = self.untouched and not self._last_page
        self.entered = False
        self._loader = frame["loaderId"]
        self.documents += 1
        self.navigating = self.awaiting_server = False
        self.activity.start_page(self._loader)
        self.wake()

    def _dialog_opened(self, event: Json, _: str | None) -> None:
        message, default = event["message"][:2000], event.get("defaultPrompt", "")[:2000]
        self.dialog = Dialog(event["type"], message, default, expected=self.attended > 0)
        self.wake()

    def _dialog_closed(self, event: Json, _: str | None) -> None:
        if self.dialog and self.dialog.type == "beforeunload" and not event["result"]:
            self._stopped(event)
        self.dialog = None
        self.wake()

    def _crashed(self, event: Json, _: str | None) -> None:
        self.crashed, self.dialog = True, None
        self._stopped(event)
        self.session.connection.abandon(self.session.id, "The page has crashed.")
        self.wake()
