"""The tools of one persona. Each call is proposed as an act, and the engine decides."""

from base64 import b64decode
from contextlib import suppress
from functools import cached_property

from forge_cockpit.mcp.browser_tools import BROWSER_TOOLS, Json, table_of
from forge_cockpit.mcp.outputs import Outputs
from forge_cockpit.mcp.preferences import Preferences
from forge_cockpit.mcp.reply import WAIT_TOOL, Layout, Reply
from forge_cockpit.mcp.translation import check, compiled, kind_arguments, name_secrets
from forge_engine.api.client import Client
from forge_engine.api.views import ActView, KindView
from forge_kernel.errors import BadInput, ForgeError

WAIT_SECONDS, MAX_WAIT_SECONDS = 45, 600  # many clients give up on a call after a minute
_WAIT = table_of(
    {
        "id": {"type": "string", "description": "The id that a held call gave"},
        "seconds": {
            "type": "number",
            "minimum": 0,
            "maximum": MAX_WAIT_SECONDS,
            "description": f"How long to wait ({WAIT_SECONDS}); 0 only looks",
        },
    },
    "id",
)
_ABOUT_WAIT = (
    "Wait for the operator's answer to a held act, and give its outcome. If it is still held "
    "when the time is up, wait again or do other work."
)


class Toolbox:
    """Its calls block, and may come from several threads at once."""

    def __init__(self, client: Client, persona: str, preferences: Preferences) -> None:
        self._client = client
        self._persona = persona.strip().lower()
        self._preferences = preferences
        self._secrets_file = client.home.root / "browser" / self._persona / "secrets.json"
        self._outputs = Outputs(preferences, client.home)
        self._layout = Layout(preferences, self._outputs, self._picture)

    def start_browser(self) -> None:
        self._client.call("start_browser", persona=self._persona, size=self._preferences.viewport)

    def listing(self) -> list[Json]:
        tools = [_listed(name, t.about, t.schema, t.looks) for name, t in BROWSER_TOOLS.items()]
        with suppress(ForgeError):  # each call says what is wrong, where the user will read it
            if known := ", ".join(f"{s['name']} on {s['origin']}" for s in self._secrets()):
                typing = next(tool for tool in tools if tool["name"] == "browser_type")
                typing["description"] += f" To type a secret, give its name as the text: {known}."
            for name, kind in self._kinds.items():
                tools.append(_listed(name, kind["about"], kind["schema"], False))
        return [*tools, _listed(WAIT_TOOL, _ABOUT_WAIT, _WAIT, True)]

    def call(self, name: str, given: Json) -> Reply:
        try:
            if name in BROWSER_TOOLS:
                return self._browse(name, given)
            if name == WAIT_TOOL:
                return self._wait(given)
            if name not in self._kinds:
                raise BadInput(f'Tool "{name[:100]}" not found. {self._nearest(name)}')
            return self._layout.reply(self._propose(self._kinds[name]["name"], given), given)
        except ForgeError as error:
            return Reply.error(str(error))
        except OSError as error:
            return Reply.error(f"{error.filename or 'System'}: {error.strerror}.")

    @cached_property
    def _kinds(self) -> dict[str, KindView]:
        kinds = self._client.call("kinds", besides="web")
        return {kind["name"].replace(".", "_"): kind for kind in kinds}

    def _browse(self, name: str, given: Json) -> Reply:
        tool = BROWSER_TOOLS[name]
        if tool.kind is None:
            raise ForgeError(tool.about)
        args = kind_arguments(name, given, self._preferences)
        if tool.kind in ("web.type", "web.fill"):
            name_secrets(args, {each["name"] for each in self._secrets()})
        file = self._outputs.place(given["filename"]) if given.get("filename") else None
        act = self._propose(tool.kind, args)
        return self._layout.reply(act, args, file, unquoted=given.get("format") == "string")

    def _secrets(self) -> list[Json]:
        """Their names and origins."""
        if not (self._client.home.is_door or self._secrets_file.exists()):
            return []  # typing is the hot path, and most personas have none
        stored: list[Json] = self._client.call("secrets", persona=self._persona)
        return stored

    def _picture(self, act_id: str) -> bytes:
        """From the engine, since its file may be another user's."""
        return b64decode(self._client.call("picture", id=act_id))

    def _wait(self, given: Json) -> Reply:
        check(WAIT_TOOL, compiled(_WAIT), given, _WAIT["properties"])
        if self._client.call("show", id=given["id"])["persona"] != self._persona:
            raise BadInput(f"That act is not one of {self._persona}'s.")
        act = self._client.call("wait", id=given["id"], seconds=given.get("seconds", WAIT_SECONDS))
        return self._layout.reply(act, {})

    def _propose(self, kind: str, args: Json) -> ActView:
        act: ActView = self._client.call("propose", kind=kind, persona=self._persona, args=args)
        return act

    def _nearest(self, name: str) -> str:
        from forge_kernel.schema import suggest

        return suggest(name, [*BROWSER_TOOLS, *self._kinds, WAIT_TOOL])


def _listed(name: str, about: str, schema: Json, looks: bool) -> Json:
    hints = {"readOnlyHint": looks}
    return {"name": name, "description": about, "inputSchema": schema, "annotations": hints}
