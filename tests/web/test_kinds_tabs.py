"""Tabs, dialogs, downloads, pictures, scripts, and faults in the middle of an act."""

import asyncio
import os
import signal
import struct
from pathlib import Path

from forge_engine.web.browser.cdp import Connection
from tests.support import until
from tests.web import paged, walled
from tests.web.supervised import main_process

agent, resident, site, web = walled.agent, walled.resident, walled.site, paged.web


def test_tabs_open_switch_and_close(web, monkeypatch):
    monkeypatch.setattr("forge_engine.web.page.answer.REQUESTS_SECONDS", 30)  # for a new process
    web.site.page("/new", "<title>New</title><button onclick=window.close()>Done</button>")
    web.visit("<a href=/new target=_blank>Pop</a>")
    opened = web.click("Pop", "link")["evidence"]
    assert [tab["current"] for tab in opened["tabs"]] == [True, False]
    assert (opened["changed"], opened["tabs"][1]["url"]) == (True, f"{web.site.url}/new")
    web.do("tabs", action="select", index=1)
    web.click("Done")
    until(lambda: len(web.did("tabs")["tabs"]) == 1)
    assert "Done" in web.did("tabs", action="new", url=f"{web.site.other}/new")["snapshot"]
    web.fails("tabs", "There is no tab 5", action="close", index=5)
    assert [tab["url"] for tab in web.did("close")["tabs"]] == ["about:blank"]
    web.fails("back", "no page to go back to")


def test_a_held_request_keeps_its_tab_while_the_agent_goes_on(web):
    held = web.compose(web.site)
    web.fails("snapshot", f"waits for act {held['id']}")
    assert "Elsewhere" in web.visit("<h1>Elsewhere</h1>")
    assert web.operator.approve(held)["state"] == "done"
    assert [each.body for each in web.site.sent] == [b"text=Hello"]


def test_a_dialog_is_named_and_answered(web):
    web.visit(
        """<button onclick="o.append(prompt('Name?'), confirm('Sure?'))">Ask</button><p id=o>"""
    )
    assert web.click("Ask")["evidence"]["dialog"] == {"type": "prompt", "message": "Name?"}
    web.fails("snapshot", "A dialog is open")
    assert web.did("dialog", accept=True, text="Ada ")["dialog"]["type"] == "confirm"
    assert web.did("dialog", accept=False)["changes"].endswith("Ada false")
    web.fails("dialog", "No dialog is open", accept=True)


def test_a_dialog_during_a_load_returns_at_once_and_the_next_address_clears_it(web):
    found = web.open(web.site.page("/alert", "<script>alert('Hi')</script>"))["evidence"]
    assert found["dialog"]["message"] == "Hi"
    found = web.open(web.site.page("/calm", "<h1>Calm</h1>"))["evidence"]
    assert ("Calm" in found["snapshot"], "dismissed" in found["healed"][0]) == (True, True)


def test_a_page_that_asks_before_it_is_left(web):
    web.visit("<button>Edit</button><script>onbeforeunload = e => e.preventDefault()</script>")
    web.click("Edit")
    asked = web.open(web.site.page("/away", "<h1>Away</h1>"))
    assert (asked["evidence"]["dialog"]["type"], "Opened" in asked["reason"]) == ("beforeunload", 0)
    assert "Away" in web.did("dialog", accept=True)["snapshot"]


def test_a_download_is_reported_once(web):
    web.site.page("/file", "Report", **{"Content-Disposition": "attachment; filename=r.txt"})
    web.visit("<a href=/file>Get</a>")
    found = web.click("Get", "link")["evidence"]
    (download,) = found["downloads"]
    assert (found["changed"], download["state"]) == (True, "done")
    assert Path(download["path"]).read_text().endswith("Report")
    assert "downloads" not in web.did("snapshot")
    assert web.open(f"{web.site.url}/file")["evidence"]["downloads"][0]["name"] == "r-2.txt"


def test_a_click_waits_for_late_news_of_its_download(web, monkeypatch):
    def slowly(connection, message):
        if message.get("method", "").startswith("Browser.download"):
            asyncio.get_running_loop().call_later(0.2, dispatch, connection, message)
        else:
            dispatch(connection, message)

    dispatch = Connection._dispatch
    monkeypatch.setattr(Connection, "_dispatch", slowly)
    web.site.page("/late", "Report", **{"Content-Disposition": "attachment; filename=late.txt"})
    web.visit("<a href=/late>Get</a>")
    (download,) = web.click("Get", "link")["evidence"]["downloads"]
    assert (download["name"], download["state"]) == ("late.txt", "done")


def test_an_address_that_cannot_be_had_fails(web):
    web.fails("open", "net::ERR_", url=f"{web.site.url}/hang-up")
    web.fails("open", "banned", "refused", url="file:///nowhere")
    assert "Back" in web.visit("<h1>Back</h1>")


def test_size_media_and_pictures(web):
    def picture(**args):
        return struct.unpack(
            ">II", Path(web.did("screenshot", **args)["image"]).read_bytes()[16:24]
        )

    web.visit(
        "<body style='margin:0;height:2000px'><p style='margin:900px 9px;width:50px;height:40px'>"
    )
    web.do("resize", width=600, height=400)
    assert (picture(), picture(target="p"), picture(full_page=True)[1]) == (
        (600, 400),
        (50, 40),
        2900,
    )
    assert Path(web.did("screenshot", format="jpeg")["image"]).read_bytes()[:2] == b"\xff\xd8"
    web.do("resize", width=1280, height=720)
    web.do("media", color_scheme="dark", media="print")
    web.do("media", media="default")
    assert web.read("matchMedia('screen and (prefers-color-scheme: dark)').matches")


def test_each_tab_has_a_screen_that_fits_it_and_is_drawn(web):
    sizes = "[innerWidth, innerHeight, outerWidth, outerHeight, screen.width, screen.height]"
    drawn = f"new Promise(done => requestAnimationFrame(() => done({sizes})))"
    web.visit("<input autofocus>")
    web.do("press", key="Escape")
    assert web.read(drawn) == [1280, 720] * 3
    assert web.read("document.fullscreenElement") is None
    web.do("tabs", action="new")
    web.visit("<p>Second")
    assert web.read(drawn) == [1280, 720] * 3
    web.do("tabs", action="close")


def test_console_and_network(web):
    web.visit("<script>console.log('earlier')</script>")
    web.site.page("/api", '{"token": "abc123", "n": 1}')
    web.visit("""<script>console.debug('fine'); console.error('bad');
      fetch('/api', {headers: {Authorization: 'Bearer abc123'}}).then(r => r.text())</script>""")
    found = web.did("console", level="warning")
    assert (found["result"][:11], found["console"]["errors"]) == ("[ERROR] bad", 1)
    assert "fine" not in web.did("console")["result"]
    assert "earlier" in web.did("console", all=True)["result"]
    listed = web.did("network", filter="api$")["result"]
    assert listed.endswith("/api => [200] OK")
    index = int(listed.partition(".")[0])
    assert "Authorization: [secret]" in web.did("network", index=index)["result"]
    body = web.did("network", index=index, part="response-body")["result"]
    assert body.endswith('{"token": "[secret]", "n": 1}')
    web.fails("network", "There is no request", index=9999)


def test_scripts_and_waits(web):
    web.visit("<h1>Old</h1>")
    assert web.did("evaluate", function="e => e.tagName", role="heading")["result"] == '"H1"'
    assert web.did("evaluate", function="'x'.repeat(99999)")["cut"]
    assert "SyntaxError" in web.fails("evaluate", "threw", function="() => {")
    web.run("setTimeout(() => document.body.innerHTML = '<p>New', 100)")
    assert "New" in web.did("wait", text_gone="Old", text="New")["snapshot"]


def test_a_heal_is_said_and_a_delivered_click_is_not_repeated(web):
    web.visit("""<button onclick="o.append('x'); for (;;);">Spin</button><p id=o>""")
    act = web.tries("click", role="button")
    assert (act["state"], "not repeated" in act["reason"]) == ("failed", True)
    assert "was stopped" in act["evidence"]["healed"][0]
    assert web.read("o.textContent") == "x"
    os.kill(main_process(web.home), signal.SIGKILL)
    found = web.did("snapshot")
    assert ("Spin" in found["snapshot"], "had died" in found["healed"][0]) == (True, True)
    assert "healed" not in web.did("snapshot")
