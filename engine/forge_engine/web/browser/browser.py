"""One persona's browser. It stays the same object while its Chromium comes and goes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import urljoin

from forge_engine.home import Home
from forge_engine.settings import BrowserSettings
from forge_engine.web.browser import healing
from forge_engine.web.browser.cdp import CdpError, CdpGone, Connection
from forge_engine.web.browser.chromium import Chromium
from forge_engine.web.browser.command import CannotStart
from forge_engine.web.browser.cures import CAUSES, CURES, EXPERT
from forge_engine.web.browser.downloads import Downloads
from forge_engine.web.browser.faults import Watch, answers
from forge_engine.web.browser.folder import Folder
from forge_engine.web.browser.guard import Guard, GuardFactory
from forge_engine.web.browser.interruption import Interruption
from forge_engine.web.browser.saved import Saved
from forge_engine.web.browser.tab import BLANK, Blocked, Tab
from forge_engine.web.browser.targets import MAX_TABS, Targets
from forge_kernel.errors import ForgeError
from forge_kernel.heal import HealSignal

log = logging.getLogger(__name__)
SAVE_SECONDS = 1.0
LAST_SAVE_SECONDS = 15.0
DETACH_SECONDS = 2.0
REOPEN_SECONDS = 3.0  # a page that is still loading by then is used as it is


class Browser:
    guard: Guard
    chromium: Chromium
    settings: BrowserSettings

    def __init__(
        self,
        home: Home,
        persona: str,
        settings: Callable[[], BrowserSettings],
        guard_factory: GuardFactory,
    ) -> None:
        self.persona = persona
        self.folder = Folder(home, persona)
        self.running = False  # also while it lies dead and the next action has yet to heal it
        self.holds_password: Callable[[str], bool] = lambda url: False
        self.cookies_changed = asyncio.Event()
        self._home = home
        self._settings = settings
        self._guard_factory = guard_factory
        self._saved = Saved(self.folder)
        self._changing = asyncio.Lock()
        self._pins: set[object] = set()
        self._used = time.monotonic()
        self._engine_died = False
        self._ailing: tuple[str, Tab] | None = None
        self._healed: list[str] = []

    @property
    def connection(self) -> Connection:
        return self.chromium.connection

    @property
    def tabs(self) -> list[Tab]:
        return self._targets.tabs

    @property
    def current(self) -> Tab:
        assert self._targets.current
        return self._targets.current

    @property
    def idle(self) -> bool:
        wanted = self._pins or self._downloads.running or any(tab.attended for tab in self.tabs)
        if wanted and not self.connection.closed:
            self._used = time.monotonic()
        return time.monotonic() - self._used >= self._settings().stop_after

    def tab_of(self, frame_id: str) -> Tab | None:
        return self._targets.of_frame(frame_id)

    def keep_alive(self) -> Callable[[], None]:
        """It is not stopped for being idle until the function returned is called."""
        pin = object()
        self._pins.add(pin)
        return lambda: self._pins.discard(pin)

    def backdate(self) -> Callable[[], None]:
        """The function returned makes it as long idle as if nothing had happened meanwhile."""
        used = self._used
        return lambda: setattr(self, "_used", used)

    async def new_tab(self) -> Tab:
        """A blank one, which becomes the current tab."""
        self._targets.current = tab = await self._targets.open()
        return tab

    async def select(self, tab: Tab) -> None:
        self._targets.current = tab
        await self.connection.send("Target.activateTarget", {"targetId": tab.id})

    async def close_tab(self, tab: Tab) -> None:
        """A blank tab takes the place of the last one."""
        if self.tabs == [tab]:
            await self._targets.open()
        await self._targets.close(tab)

    async def checkpoint(self, *, titles: bool = True, patient: bool = False) -> None:
        """Save the open tabs and the cookies. It never fails: the last copy stays.

        Be `patient` where no later save would make up for one that a busy machine cuts short.
        """
        if not self.running or self.connection.closed:
            return
        # Runs once the cookies have been asked for, while Chromium gathers them.
        asyncio.get_running_loop().call_soon(self.save_tabs)
        seconds = LAST_SAVE_SECONDS if patient else SAVE_SECONDS
        try:
            with suppress(CdpError, CdpGone):
                await self._saved.save_cookies(self.connection, seconds)
                if titles:
                    await self._targets.read_titles(SAVE_SECONDS)
        except OSError as error:
            log.warning("The browser's login could not be saved: %s", error)

    @asynccontextmanager
    async def attending(
        self, tab: Tab, *, dialog_ok: bool = False, leaving: bool = False, probe: bool = True
    ) -> AsyncIterator[None]:
        """Wrap one action. A fault before it or under it is raised as a `HealSignal`.

        When the signal's `started` is true the action may have had its effect: heal, but never
        do again what could submit. An open dialog is a fault unless `dialog_ok`. A restored tab
        is loaded first, unless the action is `leaving` its page or does not look at it. An action
        that begins by reading the page meets a hang by itself, and needs no `probe` before it.
        """
        watch = Watch(self.chromium, tab, self.tabs, self.settings.patience)
        interruption, started = Interruption(watch.fault), False
        self._raise_known_fault(tab, started, dialog_ok=dialog_ok)
        try:
            async with interruption:
                await self._make_ready(tab, leaving, probe)
                self._raise_known_fault(tab, started, dialog_ok=dialog_ok)
                started = True
                tab.attended += 1
                yield
        except (ForgeError, TimeoutError) as error:
            if interruption.fault:
                raise self._signal(interruption.fault, tab, started) from None
            if isinstance(error, CdpError | CdpGone):  # the news of a crash may be just behind
                with suppress(CdpGone):
                    await tab.session.connection.send("Browser.getVersion", timeout=SAVE_SECONDS)
            self._raise_known_fault(tab, started, dialog_ok=True)
            raise
        finally:
            tab.attended -= started
            self._used = time.monotonic()

    async def heal(self, primitive: str) -> str:
        """Run one of `CURES`. Afterwards take `current` anew: it may be another object."""
        fault, tab = self._ailing or ("", self.current)
        self._ailing, said = None, healing.REOPENED * (tab.url != BLANK)
        if primitive == "restart_browser":
            async with self._changing:
                await self._end()
                await self._start()
        elif primitive == "reopen_page":
            self._engine_died = tab.crashed = False
            tab.sleep_at(tab.url, had_entries=tab.has_entries)
        else:
            try:
                said = await healing.PRIMITIVES[primitive](self._targets, tab)
            except CdpGone:  # a second fault, which the next try meets
                said = "The tab was lost while it was being healed."
        said = f"{CAUSES.get(fault, '')} {said}".strip()
        self._healed = [*self._healed[-9:], said]
        return said

    def take_healed(self) -> list[str]:
        """What `heal` has said since this was last asked."""
        healed, self._healed = self._healed, []
        return healed

    async def start(self) -> None:
        """Make sure that it has been started, and has a tab."""
        self._used = time.monotonic()
        async with self._changing:
            if not self.running:
                self._engine_died = not hasattr(self, "chromium") and self._saved.tabs().running
                await self._start()
            elif not self.tabs:  # the last page closed itself
                with suppress(CdpGone, TimeoutError):
                    async with asyncio.timeout(self.settings.patience):
                        await self._targets.open()

    async def stop(self) -> None:
        async with self._changing:
            if not self.running:
                return
            try:
                if not self.chromium.group.frozen():
                    with suppress(CdpError, CdpGone, TimeoutError):
                        async with asyncio.timeout(DETACH_SECONDS):
                            await self.guard.detach()
                    await self.checkpoint(patient=True)
                    self._save_last_tabs()
                    await self.chromium.close()
            finally:
                await self._end()

    async def _start(self) -> None:
        self.settings = settings = self._settings()
        guard = self._guard_factory(self.persona)
        try:
            chromium = await Chromium.launch(self._home, self.folder, settings, guard.flags())
        except BaseException:
            guard.browser_lost()
            raise
        connection = chromium.connection
        targets = Targets(connection, full_screen=not settings.headed)
        self.guard, self.chromium, self._targets = guard, chromium, targets
        self._downloads = Downloads(connection, self.folder, settings, targets.note_download)

        def lost() -> None:
            chromium.kill()
            targets.end()
            guard.browser_lost()

        connection.on_close = lost
        connection.on("Network.responseReceivedExtraInfo", self._response)
        try:
            await guard.attach(self)
            await targets.start()
            await self._downloads.start()
            await asyncio.gather(self._reopen_tabs(), self._restore_cookies())
        except BaseException as error:
            await chromium.end()
            if isinstance(error, CdpError | CdpGone):
                raise CannotStart(f"Chromium could not be set up: {error}") from None
            raise
        self.running, self._used = True, time.monotonic()  # a slow launch is no idleness

    async def _restore_cookies(self) -> None:
        await self.chromium.end_with_network_service()
        await self._saved.restore_cookies(self.connection)

    async def _reopen_tabs(self) -> None:
        saved = self._saved.tabs()
        urls = saved.urls[:MAX_TABS] or (BLANK,)
        await asyncio.gather(*(self._targets.open() for _ in urls))
        for place, (tab, url) in enumerate(zip(self.tabs, urls, strict=False)):
            if url.startswith(("http://", "https://")):
                tab.sleep_at(url, had_entries=place in saved.entered)
        self._targets.current = self.tabs[
            saved.current if 0 <= saved.current < len(self.tabs) else 0
        ]
        if len(self.tabs) > 1:
            await self.select(self.current)

    async def _end(self) -> None:
        self._save_last_tabs()
        self.running = False
        await self.chromium.end()

    def _save_tabs(self, *, running: bool) -> None:
        place = self.tabs.index(self.current) if self.tabs else 0
        entered = [index for index, tab in enumerate(self.tabs) if tab.has_entries]
        # A GET form can put a password in the address, which the next engine could not mask.
        urls = [
            urljoin(tab.url, "/") if self.holds_password(tab.url) else tab.url for tab in self.tabs
        ]
        self._saved.save_tabs(urls, place, entered, running=running)

    def save_tabs(self) -> None:
        if self.running and not self.connection.closed:
            try:
                self._save_tabs(running=True)
            except OSError as error:
                log.warning("The browser's tabs could not be saved: %s", error)

    def _save_last_tabs(self) -> None:
        if self.running:
            with suppress(OSError):
                self._save_tabs(running=False)
            self.running = False  # the tabs close from here on, and that is not to be saved

    def _response(self, event: dict[str, dict[str, str]], _: str | None) -> None:
        if any(name.lower() == "set-cookie" for name in event["headers"]):
            self.cookies_changed.set()

    async def _make_ready(self, tab: Tab, leaving: bool, probe: bool) -> None:
        """A fault that is there already shows now, before the action has begun."""
        if tab.asleep and not leaving:
            with suppress(CdpError):  # the tab shows why
                await tab.reopen(REOPEN_SECONDS)
        at_hand = not (tab.asleep or tab.blocked or tab.awaiting_server or tab.closed)
        if at_hand and (probe or not tab.focused):
            with suppress(Blocked):
                await tab.unless_blocked(_greet(tab))

    def _raise_known_fault(self, tab: Tab, started: bool, *, dialog_ok: bool) -> None:
        for fault, present in (
            ("browser_died", self.connection.closed),
            ("engine_died", self._engine_died),
            ("renderer_crashed", tab.crashed),
            ("dialog_open", tab.dialog and not dialog_ok),
        ):
            if present:
                raise self._signal(fault, tab, started) from None

    def _signal(self, fault: str, tab: Tab, started: bool) -> HealSignal:
        self._ailing = fault, tab
        return HealSignal(fault, CURES[fault][0], EXPERT, started=started)


async def _greet(tab: Tab) -> None:
    if await answers(tab.session, None):
        await tab.focus()
