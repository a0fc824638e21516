"""The keyboard and form fields: `web.type`, `web.fill`, `web.select` and `web.press`."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from forge_engine import named_secrets
from forge_engine.api.views import Section
from forge_engine.drivers.protocol import A, ActFailed, Call, Intent, Perception
from forge_engine.drivers.web import WITHHELD
from forge_engine.drivers.web import arguments as takes
from forge_engine.drivers.web.arguments import Entry
from forge_engine.drivers.web.base import ELEMENT_FACTS, Outcome, PageKind, Scene
from forge_engine.drivers.web.pointing import UNCHANGED, click
from forge_engine.drivers.web.web import Plan, Web
from forge_engine.web.browser.tab import Blocked
from forge_engine.web.page import keyboard, pointer, targets
from forge_engine.web.page.answer import CHANGES_BYTES
from forge_engine.web.page.page import Page
from forge_engine.web.page.pointer import READY_MILLISECONDS
from forge_engine.web.page.targets import Element
from forge_engine.web.page.trouble import Trouble
from forge_kernel.act import Act
from forge_kernel.canonical import Json
from forge_kernel.errors import BadInput
from forge_kernel.secrecy import strings

E = TypeVar("E", bound=Entry)
MOST_KEYS = 5000
HEARING_MILLISECONDS = 50
_TRUTHS = {"true": True, "false": False}


class Entered(NamedTuple):
    note: str = ""  # what the field holds, if that is not quite what was typed
    report: Json | None = None  # of the field's document


class Typing(PageKind[A]):
    """A password is in no payload, so a held act's real arguments wait in memory."""

    fact_names = ELEMENT_FACTS
    outward = has_content = True

    def __init__(self, web: Web) -> None:
        super().__init__(web)
        self._unstored: dict[str, A] = {}

    @abstractmethod
    def withheld(self, args: A, plan: Plan) -> A:
        """The arguments without any text that is, or may be, a password."""

    def stored_args(self, call: Call[A]) -> Json:
        args = self._unstored.get(call.id, call.args)
        stored = self.withheld(args, self.web.memory(call.persona).plan)
        return stored.model_dump(mode="json")

    async def perceive(self, call: Call[A]) -> Perception:
        call = self._as_given(call)
        if WITHHELD in strings(call.args.model_dump()):
            raise ActFailed("The password was never stored, and is gone. Propose it again.")
        seen = await super().perceive(call)

        async def preview() -> list[Section]:  # asked for only when the act is held
            self._unstored[call.id] = call.args
            return await seen.preview()

        return replace(seen, preview=preview)

    async def perform(self, call: Call[A]) -> Json:
        return await super().perform(self._as_given(call))

    def dropped(self, act: Act) -> None:
        self.forget(act.id)

    def forget(self, act_id: str) -> None:
        self._unstored.pop(act_id, None)

    def _as_given(self, call: Call[A]) -> Call[A]:
        return replace(call, args=self._unstored[call.id]) if call.id in self._unstored else call

    async def look_at(self, persona: str, page: Page, plan: Plan, entry: Entry) -> None:
        await self.locate(page, plan, entry)
        element = plan.elements[-1]
        if entry.secret:
            self._secret(persona, entry.secret, element)
        elif entry.text and element.password:
            page.masks.add([entry.text])
            self.web.wall.typed_password(persona, entry.text)
        elif entry.text and page.masks.hides(entry.text):  # the same one, in a plain field
            plan.elements[-1] = replace(element, password=True)

    async def enter(
        self, persona: str, scene: Scene, element: Element, entry: Entry, slowly: bool = False
    ) -> Entered:
        text = self._secret(persona, entry.secret, element) if entry.secret else entry.text or ""
        if element.field == "file":
            raise Trouble(f"The element {element.ref} is a file field. Use web.upload.")
        if element.field == "list":
            await _choose(scene, element, [text])
        elif element.field == "toggle":
            await _toggle(scene, element, text)
        else:
            if held := await _type(scene, element, text, secret=bool(entry.secret), slowly=slowly):
                return Entered(_difference(element, held, slowly=slowly), held["report"])
        return Entered()

    def _secret(self, persona: str, name: str, element: Element) -> str:
        if element.field != "text":
            raise Trouble("A secret goes only into a text field.")
        try:
            value = named_secrets.value_for(self.web.home, persona, name, element.origin)
        except BadInput as error:
            raise Trouble(str(error)) from None
        self.web.wall.typed_password(persona, value)
        return value


class Type(Typing[takes.Type]):
    """Put text, or a named secret, into a field."""

    name = "web.type"
    arguments = takes.Type

    def may_submit(self, args: takes.Type) -> bool:
        return args.submit or (args.slowly and any(key in (args.text or "") for key in "\r\n"))

    def describe(self, persona: str, args: takes.Type) -> Intent:
        if args.slowly and len(args.text or "") > MOST_KEYS:
            raise BadInput(f'At most {MOST_KEYS:,} characters go key by key. Remove "slowly".')
        return super().describe(persona, args)

    def content(self, args: takes.Type) -> Sequence[str] | None:
        return None if args.slowly else [args.text or ""]  # slowly, it adds to unknown text

    def withheld(self, args: takes.Type, plan: Plan) -> takes.Type:
        return _withheld(args, plan, 0)

    async def look(self, call: Call[takes.Type], page: Page, plan: Plan) -> None:
        await self.look_at(call.persona, page, plan, call.args)

    async def act(self, call: Call[takes.Type], scene: Scene) -> Outcome:
        element, args = scene.element, call.args
        note, report = await self.enter(call.persona, scene, element, args, args.slowly)
        summary = "Typed, and the page reworded it." if note else "Typed."
        if args.submit and not (scene.tab.blocked or scene.answer.leaving):
            await element.document.ask("keepsFocus", ref=element.ref)
            with suppress(Blocked):
                await keyboard.send(scene.tab, keyboard.chord("Enter"), may_close=True)
            summary += " Pressed Enter."
        report = None if args.submit else report
        detail = await scene.answer.to_input(element.document, expected=args.submit, report=report)
        scene.plan.quiet = bool(report) and not (self.may_submit(args) or scene.answer.stirred())
        return summary, detail | ({"result": note} if note else {})


class Fill(Typing[takes.Fill]):
    """Set several fields, in order."""

    name = "web.fill"
    arguments = takes.Fill

    def content(self, args: takes.Fill) -> Sequence[str]:
        return [entry.text or "" for entry in args.fields]

    def withheld(self, args: takes.Fill, plan: Plan) -> takes.Fill:
        fields = tuple(_withheld(entry, plan, n) for n, entry in enumerate(args.fields))
        return args.model_copy(update={"fields": fields})

    async def look(self, call: Call[takes.Fill], page: Page, plan: Plan) -> None:
        for number, entry in enumerate(call.args.fields, 1):
            try:
                await self.look_at(call.persona, page, plan, entry)
            except Trouble as trouble:
                raise Trouble(f"Field {number}: {trouble}", trouble.candidates) from None

    async def act(self, call: Call[takes.Fill], scene: Scene) -> Outcome:
        entered = []
        for done, (element, entry) in enumerate(
            zip(scene.plan.elements, call.args.fields, strict=True)
        ):
            try:
                entered.append(await self.enter(call.persona, scene, element, entry))
            except Trouble as trouble:
                said = f"Fields set: {done}. Field {done + 1}: {trouble}"
                raise Trouble(said, trouble.candidates) from None
        document, report = scene.plan.elements[-1].document, entered[-1].report
        detail = await scene.answer.to_input(document, expected=False, report=report)
        if result := "\n".join(each.note for each in entered if each.note):
            detail["result"] = result
        return f"Fields set: {len(entered)}.", detail


class Select(PageKind[takes.Select]):
    """Choose options of a list, by value or label."""

    name = "web.select"
    arguments = takes.Select
    fact_names = ELEMENT_FACTS

    async def look(self, call: Call[takes.Select], page: Page, plan: Plan) -> None:
        await self.locate(page, plan, call.args)

    async def act(self, call: Call[takes.Select], scene: Scene) -> Outcome:
        await _choose(scene, scene.element, call.args.values)
        return "Selected.", await scene.answer.to_input(scene.element.document, expected=False)


class Press(Typing[takes.Press]):
    """Press a key, in the element that has the focus."""

    name = "web.press"
    arguments = takes.Press

    def may_submit(self, args: takes.Press) -> bool:
        return True

    def describe(self, persona: str, args: takes.Press) -> Intent:
        if args.key != WITHHELD:
            keyboard.chord(args.key)
        return super().describe(persona, args)

    def content(self, args: takes.Press) -> Sequence[str] | None:
        return None if args.key == WITHHELD or keyboard.writes(args.key) else []

    def withheld(self, args: takes.Press, plan: Plan) -> takes.Press:
        unsure = not plan.elements or plan.elements[0].password
        hidden = unsure and args.key != WITHHELD and keyboard.writes(args.key)
        return args.model_copy(update={"key": WITHHELD}) if hidden else args

    async def look(self, call: Call[takes.Press], page: Page, plan: Plan) -> None:
        plan.elements.append(await targets.focused(page.main))

    async def act(self, call: Call[takes.Press], scene: Scene) -> Outcome:
        element = scene.element
        await element.document.ask("keepsFocus", ref=element.ref)
        for document in element.document.lineage():
            await document.ask("watch")
        scene.plan.delivered = True
        if keyboard.writes(call.args.key):
            scene.tab.note_entry()
        with suppress(Blocked):
            await keyboard.send(scene.tab, keyboard.chord(call.args.key), may_close=True)
        detail = await scene.answer.to_input(element.document, expected=True)
        return "Pressed the key." + UNCHANGED * (not detail["changed"]), detail


def _withheld(entry: E, plan: Plan, place: int) -> E:
    """A field that was not found may have been a password's."""
    unsure = place >= len(plan.elements) or plan.elements[place].password
    return entry.model_copy(update={"text": WITHHELD}) if unsure and entry.text else entry


async def _type(
    scene: Scene, element: Element, text: str, *, secret: bool, slowly: bool
) -> Json | None:
    """What the field then holds, or None if the page has left or cannot answer."""
    document, field = element.document, {"ref": element.ref, "text": text, "budget": CHANGES_BYTES}
    if document.parent:
        for around in document.parent.lineage() if secret else ():
            await around.ask("allowSecret")
        await pointer.aim(element, "keys")  # its frame may be covered
    whole = [keyboard.inserting(text)] if text else keyboard.chord("Delete")
    keys = list(keyboard.typing(text)) if slowly else whole
    manner = {"replace": not slowly, "secret": secret, "patience": READY_MILLISECONDS}
    # One call spans a single event and reads it back, which saves a trip to the page.
    hearing = HEARING_MILLISECONDS * (len(keys) == 1)
    scene.plan.delivered = True
    scene.tab.note_entry()
    with suppress(Blocked):
        async with document.until_cue("type", **field, **manner, hearing=hearing) as cued:
            takes_keys, answer = cued
            await keyboard.send(scene.tab, keys if takes_keys else [])
            if held := await scene.answer.unless_leaving(answer):
                return dict(held)
    return await scene.answer.unless_leaving(document.ask("typed", **field))


def _difference(element: Element, held: Json, *, slowly: bool) -> str:
    if held["exact"] or (slowly and held["alike"]):
        return ""
    note = f"The field holds: {held['shown']}"
    if held["alike"] or (slowly and held["typed"]):  # keys may move the focus on, or make tags
        return note
    raise Trouble(f"The field {element.ref} does not hold what was typed.", [note])


async def _choose(scene: Scene, element: Element, values: Sequence[str]) -> None:
    scene.plan.delivered = True
    scene.tab.note_entry()
    choice = {"ref": element.ref, "values": values, "patience": READY_MILLISECONDS}
    if await scene.answer.unless_leaving(element.document.ask("choose", **choice)) is False:
        raise Trouble(f"The page undid the choice in {element.ref}.")


async def _toggle(scene: Scene, element: Element, text: str) -> None:
    if (wanted := _TRUTHS.get(text.strip().lower())) is None:
        raise Trouble(f'The element {element.ref} is on or off. Give "true" or "false".')
    if await element.document.ask("isChecked", ref=element.ref) == wanted:
        return
    await click(scene, element)
    state = element.document.ask("becomes", ref=element.ref, checked=wanted)
    await scene.answer.unless_leaving(state)
