"""The mouse, the keyboard and form fields, and what each reads back."""

import pytest

from forge_kernel.errors import BadInput
from tests.web import paged, walled
from tests.web.paged import ref

agent, resident, site, web = walled.agent, walled.resident, walled.site, paged.web
LOG = """<script>log = []; for (const type of %r) addEventListener(type, e =>
  log.push([type, e.isTrusted, e.key ?? e.button, e.shiftKey].join(' ')))</script>"""


def test_clicks_are_real_input(web):
    web.visit("<button>Go</button>" + LOG % ["click", "dblclick", "contextmenu"])
    web.do("click", role="button", double=True, modifiers=["Shift"])
    web.do("click", role="button", button="right")
    clicks = ["click true 0 true"] * 2
    assert web.read("log") == [*clicks, "dblclick true 0 true", "contextmenu true 2 false"]


@pytest.mark.parametrize(
    ("handler", "changed"),
    [
        ("", False),
        ("this.title = 1", True),
        ("setTimeout(() => o.append('x'), 50)", True),
        ("i.focus()", True),
        ("location.hash = 'x'", True),
        ("fetch('/ping')", True),
    ],
)
def test_a_click_says_whether_anything_changed(web, handler, changed):
    web.visit(f'<button onclick="{handler}">Go</button><input id=i><p id=o>')
    act = web.click("Go")
    assert act["evidence"]["changed"] is changed
    assert ("Nothing on the page changed" in act["reason"]) is not changed


def test_a_click_returns_with_what_its_requests_and_its_navigation_brought(web):
    web.site.page("/next", "<title>Next</title><h1>Arrived</h1>", 404)
    web.visit("""<button onclick="fetch('/a').then(() => fetch('/b')).then(r => o.append(r.url))">
      Load</button><p id=o></p><a href=/next>On</a>""")
    assert web.click("Load")["evidence"]["changes"].endswith("/b")
    found = web.click("On", "link")["evidence"]
    assert (found["title"], found["status"], "Arrived" in found["snapshot"]) == ("Next", 404, True)
    assert 'button "Load"' in web.did("back")["snapshot"]


def test_typing_replaces_and_slow_typing_adds_keys(web):
    web.visit("<input id=i value=old><div id=e contenteditable>old</div>" + LOG % ["keydown"])
    web.do("type", target="#i", text="né 😀")
    web.do("type", target="#e", text="rich")
    web.do("type", target="#i", text="A ü", slowly=True)
    assert web.read("[i.value, e.innerText, log.length]") == ["né 😀A ü", "rich", 2]
    web.do("type", target="#i", text="")
    assert web.read("i.value") == ""


def test_typing_is_read_back(web):
    web.visit("""<form action=/sent><input id=short name=q maxlength=3></form>
      <input id=fixed readonly>
      <input id=phone oninput="value = value.replace(/(...)/, '($1) ')"><input id=day type=date>
      <button>Go</button>""")
    assert (
        web.fails("type", "does not hold", target="#short", text="abcd", submit=True)[-3:] == "abc"
    )
    assert web.site.got("/sent") == []
    assert web.did("type", target="#phone", text="555123")["result"].endswith("(555) 123")
    web.fails("type", "read-only", target="#fixed", text="a")
    web.fails("type", "does not hold", target="#day", text="tomorrow")
    web.fails("type", "Choose a text field", role="button", text="a")
    assert web.did("type", target="#short", text="ab", submit=True)["url"].endswith("/sent?q=ab")


@pytest.mark.parametrize("patience", [1, 50])  # with the first, the text comes too late as a rule
def test_typing_is_read_back_from_an_editor_that_writes_for_itself(web, monkeypatch, patience):
    monkeypatch.setattr("forge_engine.drivers.web.writing.HEARING_MILLISECONDS", patience)
    web.visit("""<input id=own><input id=deaf><input id=undone><p id=count><script>
      own.onbeforeinput = (e) => { e.preventDefault(); own.value = count.textContent = e.data };
      deaf.onbeforeinput = (e) => e.preventDefault();
      undone.oninput = () => queueMicrotask(() => undone.value = "");</script>""")
    assert "paragraph" in web.did("type", target="#own", text="hello")["changes"]
    for field in ("#deaf", "#undone"):
        web.fails("type", "does not hold", target=field, text="hello")


def test_no_text_is_sent_until_the_field_has_the_focus(web):
    web.visit(
        "<input id=shy onfocus='other.focus()'><input id=other>"
        "<input id=loud onfocus='onfocus = null; alert(1)'>" + LOG % ["beforeinput"]
    )
    web.fails("type", "does not take the focus", target="#shy", text="one")
    assert web.did("type", target="#loud", text="two")["dialog"]["type"] == "alert"
    web.do("dialog", accept=True)
    web.do("type", target="#other", text="three")
    assert web.read("[shy.value, loud.value, other.value, log.length]") == ["", "", "three", 1]
    assert web.read("typeof cueEngine") == "undefined"


def test_a_page_feels_nothing_of_a_snapshot(web):
    felt = ["focusin", "scroll", "pointermove", "selectionchange", "error"]
    web.visit("<form><input name=matches><input name=textContent></form>" + LOG % felt)
    assert web.read("new Promise(done => setTimeout(() => done(log), 50))") == []
    assert "console" not in web.did("snapshot")


def test_a_form_is_filled_in_one_act(web):
    web.visit("""<form id=f><input name=a><input name=b type=checkbox><input name=c type=radio>
      <select name=d><option>S<option value=m>Medium</select><input name=e type=range></form>""")
    given = {"a": "text", "b": "true", "c": "true", "d": "Medium", "e": "30"}
    fields = [{"target": f"[name={name}]", "text": text} for name, text in given.items()]
    for _ in range(2):
        web.do("fill", fields=fields)
    assert web.read("[...new FormData(f).values()]") == ["text", "on", "on", "m", "30"]
    off = [fields[0], {**fields[2], "text": "false"}]
    web.fails("fill", "Fields set: 1. Field 2", fields=off)


def test_options_are_chosen_by_value_or_label(web):
    web.visit("<select id=s multiple><option value=1>One<option>Two<option>Three</select>")
    web.do("select", role="listbox", values=["1", "Three"])
    assert web.read("[...s.selectedOptions].map(o => o.text)") == ["One", "Three"]
    assert 'option "Two"' in web.fails("select", "no such option", target="#s", values=["2"])


def test_keys_go_to_the_focus(web):
    web.visit("<input id=i aria-label=Note value=old>")
    web.click("Note", "textbox")
    for key in ("ControlOrMeta+a", "Shift+b", "1"):
        assert web.do("press", key=key)["facts"]["name"] == "Note"
    assert web.read("i.value") == "B1"
    assert web.did("press", key="F9")["changed"] is False
    with pytest.raises(BadInput, match='Did you mean "Enter"'):
        web.tries("press", key="Entre")


def test_hover_shows_what_a_style_sheet_reveals(web):
    before = web.visit("<style>p:not(:hover) a {display: none}</style><p>Menu <a href=/a>Item</a>")
    assert "Item" not in before
    assert 'link "Item"' in web.did("hover", ref=ref(before, "Menu"))["snapshot"]


@pytest.mark.parametrize(
    "html",
    [
        """<p draggable=true ondragstart="event.dataTransfer.setData('text', 'Card')">From</p>
        <p ondragover="return false" ondrop="append(event.dataTransfer.getData('text'))">To</p>""",
        """<p onmousedown="held = 'Card'; return false">From</p><p onmouseup=append(held)>To</p>""",
    ],
    ids=["drag and drop", "mouse"],
)
def test_drag(web, html):
    snapshot = web.visit(html.replace("append(", "this.append("))
    ends = {"start": {"ref": ref(snapshot, "From")}, "end": {"ref": ref(snapshot, "To")}}
    assert web.did("drag", **ends)["changes"].endswith("ToCard")


@pytest.mark.parametrize(
    ("kind", "args", "cure"),
    [
        ("click", {}, "name the element"),
        ("click", {"name": "Go"}, 'needs a "role"'),
        ("click", {"ref": "e1", "role": "button"}, "only one of"),
        ("type", {"ref": "e1"}, 'either "text"'),
        ("wait", {"seconds": 3600}, "less than or equal to 30"),
        ("tabs", {"action": "select"}, 'needs the "index"'),
    ],
)
def test_bad_arguments_name_the_cure(web, kind, args, cure):
    with pytest.raises(BadInput, match=cure):
        web.tries(kind, **args)
