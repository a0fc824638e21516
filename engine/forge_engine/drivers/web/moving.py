"""Going somewhere, and the tab itself: its history, its dialogs, its size and its media."""

import re
from contextlib import suppress
from dataclasses import replace

from forge_engine.drivers.protocol import A, Call, Intent
from forge_engine.drivers.web import arguments as takes
from forge_engine.drivers.web.base import Outcome, PageKind, Scene
from forge_engine.drivers.web.detail import tab_rows
from forge_engine.drivers.web.web import Plan
from forge_engine.web.browser.browser import Browser
from forge_engine.web.browser.cdp import CdpError, CdpGone
from forge_engine.web.browser.tab import BLANK, NAVIGATION_SECONDS, Blocked, Tab
from forge_engine.web.page.answer import LOAD_SECONDS, Answer
from forge_engine.web.page.page import Page
from forge_engine.web.page.trouble import Trouble
from forge_engine.web.wall.addresses import PRIVATE, site_of
from forge_engine.web.wall.policy import VISIT
from forge_kernel.canonical import Json

CRASH_NEWS_SECONDS = 0.3
_LOCAL = re.compile(r"(localhost|[\d.]+|\[[\da-f:]+\])(:\d+)?([/?#]|$)", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d{2,5}([/?#]|$))", re.IGNORECASE)


def address(written: str) -> str:
    """With the scheme that a person would mean. Raises OutOfBounds for a banned one."""
    if written == BLANK:
        return written
    if not _SCHEME.match(written) and not written.startswith("/"):
        written = f"http{'' if _LOCAL.match(written) else 's'}://{written}"
    site_of(written)
    return written


class Going(PageKind[A]):
    needs_page = False
    outward = free_when_empty = True

    def intent_for(self, url: str | None, plain: Intent) -> Intent:
        """With the origin, so that a banned site's name is not even looked up."""
        if url is None or (url := address(url)) == BLANK:
            return plain
        facts = self.web.wall.facts_now(url) or {"origin": site_of(url).origin}
        return replace(plain, title=f"{plain.title} {facts['origin']}", facts=facts)

    async def look_up(self, plan: Plan, url: str) -> None:
        plan.cases.append(await self.web.wall.address_facts(address(url)))
        if plan.cases[0]["network"] == PRIVATE:
            plan.marks["a GO covers"] = VISIT

    async def go(self, call: Call[A], scene: Scene, url: str, *, new_tab: bool) -> Outcome:
        """Leaving a page would lose the requests that it has waiting, so those keep their tab."""
        if not new_tab and not self.web.wall.holds_in(scene.tab):
            return await _load(scene.page, scene.answer, scene.plan, url)
        tab = await scene.browser.new_tab()
        page = self.web.page(scene.browser)
        with self.web.wall.acting(call, tab) as caught:
            async with scene.browser.attending(tab, dialog_ok=True):
                answer = Answer(scene.browser, page, caught)
                summary, detail = await _load(page, answer, scene.plan, url)
            await caught.judged()
        stopped = {"held": caught.held, "refused": caught.refused}
        detail |= {key: value for key, value in stopped.items() if value}
        return f"{summary} It is in a new tab.", detail


class Open(Going[takes.Open]):
    """Open an address in the current tab."""

    name = "web.open"
    arguments = takes.Open
    clears_dialog = True

    def describe(self, persona: str, args: takes.Open) -> Intent:
        return self.intent_for(args.url, super().describe(persona, args))

    async def look(self, call: Call[takes.Open], page: Page, plan: Plan) -> None:
        await self.look_up(plan, call.args.url)

    async def act(self, call: Call[takes.Open], scene: Scene) -> Outcome:
        return await self.go(call, scene, address(call.args.url), new_tab=False)


class Back(PageKind[takes.Nothing]):
    """Go one step back in the tab's history."""

    name = "web.back"
    arguments = takes.Nothing
    needs_page = False
    clears_dialog = True

    async def look(self, call: Call[takes.Nothing], page: Page, plan: Plan) -> None:
        with suppress(Trouble, CdpError, CdpGone):  # `act` says so, or heals it
            plan.cases.append(await self.web.facts_at((await _previous(page.tab, 1))["url"]))

    async def act(self, call: Call[takes.Nothing], scene: Scene) -> Outcome:
        tab, url = scene.tab, scene.tab.url
        if held := self.web.wall.holds_in(tab):
            raise Trouble(f"Going back would lose act {held[0]}, which is held. Use another tab.")
        entry = await _previous(tab, None)
        if (await self.web.facts_at(entry["url"]))["origin"] != call.facts["origin"]:
            raise Trouble("The tab's history changed meanwhile. Ask again.")
        scene.plan.delivered = True
        with suppress(Blocked):
            step = {"entryId": entry["id"]}
            await tab.unless_blocked(tab.session.send("Page.navigateToHistoryEntry", step))
        await tab.until(lambda: scene.answer.leaving or tab.url != url or tab.blocked, LOAD_SECONDS)
        await scene.answer.until_loaded()
        if not (scene.answer.new_document or tab.url != url or tab.blocked):
            raise Trouble("The tab stayed where it was.")
        tab.entries_lost = False
        return "Went back.", await scene.answer.snapshot()


class Tabs(Going[takes.Tabs]):
    """List, open, select or close tabs."""

    name = "web.tabs"
    arguments = takes.Tabs

    def describe(self, persona: str, args: takes.Tabs) -> Intent:
        return self.intent_for(args.url, super().describe(persona, args))

    async def look(self, call: Call[takes.Tabs], page: Page, plan: Plan) -> None:
        if call.args.action == "new":
            await self.look_up(plan, call.args.url or BLANK)
        else:
            tab = _chosen(await self.web.browsers.of(call.persona), call.args.index)
            plan.cases.append(await self.web.facts_in(tab))

    async def act(self, call: Call[takes.Tabs], scene: Scene) -> Outcome:
        browser, args = scene.browser, call.args
        summary, detail = "Listed the tabs.", Json()
        if args.action == "new":
            summary, detail = await self.go(call, scene, address(args.url or BLANK), new_tab=True)
        elif args.action == "select":
            await browser.select(_chosen(browser, args.index))
            summary = f"Selected tab {args.index}."
        elif args.action == "close":
            tab, scene.plan.delivered = _chosen(browser, args.index), True
            await browser.close_tab(tab)
            if not tab.closed:
                raise Trouble("The tab is still open.")
            summary = "Closed the tab."
        browser.current.title = self.web.page(browser).title  # Chromium's own list lags behind
        return summary, {**detail, "tabs": tab_rows(browser, scene.page.masks)}


class Close(PageKind[takes.Nothing]):
    """Close the tabs, but for those with a request that waits. Logins are kept."""

    name = "web.close"
    arguments = takes.Nothing
    needs_page = False

    async def act(self, call: Call[takes.Nothing], scene: Scene) -> Outcome:
        browser = scene.browser
        closing = [tab for tab in browser.tabs if not self.web.wall.holds_in(tab)]
        for tab in closing:
            await browser.close_tab(tab)
        rows = tab_rows(browser, scene.page.masks)
        return f"Tabs closed: {sum(tab.closed for tab in closing)}.", {"tabs": rows}


class Dialog(PageKind[takes.Dialog]):
    """Answer the open alert, confirm or prompt dialog."""

    name = "web.dialog"
    arguments = takes.Dialog
    needs_page = False
    outward = has_content = True

    def content(self, args: takes.Dialog) -> list[str]:
        return [args.text or ""]

    async def look(self, call: Call[takes.Dialog], page: Page, plan: Plan) -> None:
        if not (dialog := page.tab.dialog):
            raise Trouble("No dialog is open.")
        plan.marks["dialog"] = f"{dialog.type}: {dialog.message}"

    async def act(self, call: Call[takes.Dialog], scene: Scene) -> Outcome:
        if not (dialog := scene.tab.dialog):
            raise Trouble("The dialog has closed meanwhile.")
        scene.plan.delivered = True
        text = dialog.default if call.args.text is None else call.args.text
        await scene.tab.answer_dialog(call.args.accept, text)
        if scene.tab.loading:  # it stood in the way of a load, or of leaving
            await scene.tab.settled(LOAD_SECONDS)
        detail = await scene.answer.to_input(scene.page.main, expected=False)
        said = "Accepted" if call.args.accept else "Dismissed"
        return f"{said} the {dialog.type} dialog.", detail | {"changed": True}


class Resize(PageKind[takes.Resize]):
    """Set the size of the viewport, in every tab."""

    name = "web.resize"
    arguments = takes.Resize

    async def act(self, call: Call[takes.Resize], scene: Scene) -> Outcome:
        size = self.web.memory(call.persona).size = call.args.width, call.args.height
        scene.page.resize(size)
        await scene.page.main.ask("sized", width=size[0], height=size[1])
        return f"The viewport is {size[0]} by {size[1]}.", {}


class Media(PageKind[takes.Media]):
    """Emulate media features in the current tab."""

    name = "web.media"
    arguments = takes.Media

    async def act(self, call: Call[takes.Media], scene: Scene) -> Outcome:
        given = scene.page.media | call.args.model_dump(exclude_none=True)
        scene.page.media = {key: value for key, value in given.items() if value != "default"}
        features = {_feature(key): value for key, value in scene.page.media.items()}
        medium = features.pop("media", "")
        listed = [{"name": name, "value": value} for name, value in features.items()]
        await scene.tab.session.send(
            "Emulation.setEmulatedMedia", {"media": medium, "features": listed}
        )
        queries = [medium or "all", *(f"({name}: {value})" for name, value in features.items())]
        if missed := await scene.page.main.ask("media", queries=queries):
            raise Trouble(f"The page does not match {', '.join(missed)}.")
        return f"The page matches {' and '.join(queries)}.", {}


async def _load(page: Page, answer: Answer, plan: Plan, url: str) -> Outcome:
    tab = page.tab
    if plan.opened_in is tab and not tab.asleep:  # it arrived before a fault: fetch it only once
        return "Opened the page.", await answer.snapshot()
    going = tab.begin(tab.navigate(url))
    try:
        await tab.wait_for(lambda: going.done() or answer.new_document)
        plan.opened_in = tab if answer.new_document else None
        tab.entries_lost = tab.entries_lost and not answer.new_document
        answer.expect_reading()
        await tab.until(going.done, LOAD_SECONDS)
        outcome = going.result() if going.done() else "loading"
    except CdpError as error:
        await tab.settled(LOAD_SECONDS)
        if held := await answer.held():
            return f"The address waits for act {held[0]}, which is held.", {}
        if error.message == "net::ERR_ABORTED":  # news of a crash comes just after, and is healed
            await tab.until(lambda: tab.crashed, CRASH_NEWS_SECONDS)
        raise Trouble(f"The page could not be opened: {error.message[:200]}.") from None
    finally:
        going.cancel()
    if outcome == "timeout" and not answer.new_document:
        raise Trouble(f"The site did not answer within {NAVIGATION_SECONDS:.0f} s.")
    await answer.until_fetched()
    await answer.until_downloaded()
    if tab.held_navigation:
        return f"The address waits for act {tab.held_navigation}, which is held.", {}
    if tab.dialog and not answer.new_document:
        return "A dialog must be answered before the tab can leave its page.", {}
    still = " It is still loading." * (tab.loading and not tab.dialog)
    return f"Opened the page.{still}", await answer.snapshot()


async def _previous(tab: Tab, seconds: float | None) -> Json:
    history = await tab.session.send("Page.getNavigationHistory", timeout=seconds)
    if history["currentIndex"] < 1:
        raise Trouble("This tab has no page to go back to.")
    entry: Json = history["entries"][history["currentIndex"] - 1]
    return entry


def _chosen(browser: Browser, index: int | None) -> Tab:
    if index is None:
        return browser.current
    if index >= len(browser.tabs):
        raise Trouble(f"There is no tab {index}. They go from 0 to {len(browser.tabs) - 1}.")
    return browser.tabs[index]


def _feature(key: str) -> str:
    name = key.replace("_", "-")
    return name if key in ("media", "forced_colors") else f"prefers-{name}"
