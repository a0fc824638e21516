"""Follows Chromium's tabs, frames and workers, and sets each up before it runs."""

import asyncio
from contextlib import suppress

from forge_engine.web.browser.cdp import ANSWER_SECONDS, CdpError, CdpGone, Connection, Session
from forge_engine.web.browser.downloads import Download
from forge_engine.web.browser.tab import BLANK, Tab
from forge_kernel.canonical import Json
from forge_kernel.errors import ForgeError

MAX_TABS = 30
_PAUSED = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
# Even headless Chromium draws its tabs and toolbar, which costs each load a tenth of its time.
_NO_TOOLBAR = {"newWindow": True, "windowState": "fullscreen"}


class Targets:
    def __init__(self, connection: Connection, *, full_screen: bool) -> None:
        self.tabs: list[Tab] = []
        self.current: Tab | None = None  # the last one stays, closed, until another opens
        self._connection = connection
        self._full_screen = full_screen
        self._opening = 0
        self._owners: dict[str, tuple[Session, Tab]] = {}
        self._frames: dict[str, Tab] = {}
        connection.on("Target.attachedToTarget", self._attached)
        connection.on("Target.detachedFromTarget", lambda event, _: self._drop(event["sessionId"]))
        connection.on("Target.targetInfoChanged", self._changed)
        connection.on("Page.frameAttached", self._frame_attached)
        connection.on("Page.frameDetached", self._frame_detached)

    async def start(self) -> None:
        pages = {"filter": [{"type": "page"}]}
        self._connection.post("Target.setDiscoverTargets", {"discover": True, **pages})
        await self._connection.send("Target.setAutoAttach", {**_PAUSED, **pages})

    def of_frame(self, frame_id: str) -> Tab | None:
        return self._frames.get(frame_id)

    async def open(self) -> Tab:
        if len(self.tabs) >= MAX_TABS:
            raise ForgeError(f"{MAX_TABS} tabs are open, which is the limit. Close one.")
        is_first = not (self.tabs or self._opening)
        window = _NO_TOOLBAR if is_first and self._full_screen else {}
        self._opening += 1
        try:
            made = await self._connection.send("Target.createTarget", {"url": BLANK, **window})
        finally:
            self._opening -= 1
        if not (tab := self.of_frame(made["targetId"])):  # it attaches before it answers
            raise CdpGone("The new tab closed at once.")
        await asyncio.shield(tab.ready)
        await tab.focus()
        return tab

    async def close(self, tab: Tab) -> None:
        """Without asking the page, which may be past answering."""
        with suppress(CdpError):  # it has closed itself
            await self._connection.send("Target.closeTarget", {"targetId": tab.id})
        await tab.until(lambda: tab.closed, ANSWER_SECONDS)

    async def read_titles(self, seconds: float) -> None:
        """Chromium tells of a new address, but not of a new title."""
        found = await self._connection.send("Target.getTargets", timeout=seconds)
        for info in found["targetInfos"]:
            if info["type"] == "page":
                self._changed({"targetInfo": info}, None)

    def note_download(self, download: Download, frame_id: str) -> None:
        tab = self.of_frame(frame_id)
        if tab and tab.url == BLANK and tab.opener_id:  # a link's own tab, which closes at once
            tab = self.of_frame(tab.opener_id)
        if download.state == "running" and (tab := tab or self.current):
            tab.downloads.append(download)
        for each in self.tabs:
            each.wake()

    def end(self) -> None:
        for tab in self.tabs:
            tab.end()

    def _attached(self, event: Json, parent_id: str | None) -> None:
        info = event["targetInfo"]
        session = self._connection.session(event["sessionId"], info["targetId"], info["type"])
        if parent_id in self._owners:
            session.parent, tab = self._owners[parent_id]
            if session.kind == "iframe":
                self._add_frame(session, tab)
        elif parent_id or (not event["waitingForDebugger"] and info["targetId"] in self._frames):
            return  # a session that someone else asked for
        elif len(self.tabs) >= MAX_TABS:
            # Its opener waits for it, so it must run before it can go.
            session.post("Runtime.runIfWaitingForDebugger")
            self._connection.post("Target.closeTarget", {"targetId": session.target_id})
            return
        else:
            tab = self._frames[session.target_id] = Tab(
                session, self.of_frame(info.get("openerId", ""))
            )
            self.tabs.append(tab)
            if self.current is None or self.current.closed:
                self.current = tab
        self._owners[session.id] = session, tab
        inner = {"filter": [{"type": "iframe"}, {"type": "worker"}]}
        session.post("Target.setAutoAttach", {**_PAUSED, **inner})
        session.post("Runtime.runIfWaitingForDebugger")

    def _add_frame(self, session: Session, tab: Tab) -> None:
        def crashed(_: Json, __: str | None) -> None:
            tab.frame_sessions.pop(session.target_id, None)
            self._connection.abandon(session.id, "The frame has crashed.")

        def revived(_: Json, __: str | None) -> None:
            tab.frame_sessions[session.target_id] = session

        tab.frame_sessions[session.target_id] = session
        self._frames[session.target_id] = tab
        session.on("Inspector.targetCrashed", crashed)
        session.on("Inspector.targetReloadedAfterCrash", revived)
        session.post("Page.enable")
        session.post("Inspector.enable")
        tab.activity.follow(session)

    def _drop(self, session_id: str) -> None:
        self._connection.end_session(session_id)
        if session_id not in self._owners:
            return
        session, tab = self._owners.pop(session_id)
        for child in [each for each, _ in self._owners.values() if each.parent is session]:
            self._drop(child.id)
        if tab.frame_sessions.get(session.target_id) is session:
            del tab.frame_sessions[session.target_id]
        if session is tab.session:
            place = self.tabs.index(tab)
            self.tabs.remove(tab)
            self._frames = {key: each for key, each in self._frames.items() if each is not tab}
            if self.current is tab and self.tabs:
                neighbour = self.tabs[min(place, len(self.tabs) - 1)]
                self.current = self.of_frame(tab.opener_id or "") or neighbour
            tab.end()

    def _changed(self, event: Json, _: str | None) -> None:
        info = event["targetInfo"]
        if (tab := self.of_frame(info["targetId"])) and not tab.asleep:
            tab.title = info["title"]

    def _frame_attached(self, event: Json, session_id: str | None) -> None:
        if session_id in self._owners:
            self._frames[event["frameId"]] = self._owners[session_id][1]

    def _frame_detached(self, event: Json, _: str | None) -> None:
        if event.get("reason") != "swap":  # a swapped frame lives on in another process
            self._frames.pop(event["frameId"], None)
