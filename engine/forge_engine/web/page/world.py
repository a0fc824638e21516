"""Our isolated world in the frames of one session. Chromium is sent the agent's source once."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from forge_engine.web.browser.cdp import Session
from forge_engine.web.page import kit
from forge_kernel.canonical import Json

WORLD = "forge"
MAKER = "globalThis.makeAgent"
CUE = "cueEngine"
_cue_numbers = count()
_worlds: "WeakKeyDictionary[Session, World]" = WeakKeyDictionary()


class World:
    def __init__(self, session: Session) -> None:
        # After a navigation to another process, a plain id could name the page's own world.
        self.unique_ids: dict[int, str] = {}
        self._own_frame, self._own_context = session.target_id, 0
        self._cues: dict[int, asyncio.Future[Any]] = {}
        session.on("Runtime.bindingCalled", self._cued)
        session.post("Runtime.addBinding", {"name": CUE, "executionContextName": WORLD})
        session.on("Runtime.executionContextCreated", self._created)
        session.on("Runtime.executionContextDestroyed", self._destroyed)
        session.on("Runtime.executionContextsCleared", lambda *_: self.unique_ids.clear())
        # Only a function is defined, and V8 compiles it once for all documents of a process.
        script = {"source": f"{MAKER} = {kit.agent_source()}", "worldName": WORLD}
        session.post("Page.addScriptToEvaluateOnNewDocument", script | {"runImmediately": True})

    @classmethod
    def of(cls, session: Session) -> "World":
        if session not in _worlds:
            _worlds[session] = cls(session)
        return _worlds[session]

    @property
    def top(self) -> Json:
        """Names it, for `Runtime.evaluate`, in the session's outermost frame. Empty if unknown."""
        unique = self.unique_ids.get(self._own_context)
        return {"uniqueContextId": unique} if unique else {}

    @contextmanager
    def cue(self) -> Iterator[tuple[int, asyncio.Future[Any]]]:
        """A number for a script to cue by, and what it says with that. The page itself cannot."""
        number = next(_cue_numbers)
        self._cues[number] = asyncio.get_running_loop().create_future()
        try:
            yield number, self._cues[number]
        finally:
            self._cues.pop(number, None)

    def _cued(self, event: Json, _: str | None) -> None:
        if event["name"] == CUE:
            number, said = json.loads(event["payload"])
            if waiting := self._cues.pop(number, None):
                waiting.set_result(said)

    def _created(self, event: Json, _: str | None) -> None:
        if (context := event["context"])["name"] == WORLD:
            self.unique_ids[context["id"]] = context["uniqueId"]
            if context["auxData"]["frameId"] == self._own_frame:
                self._own_context = context["id"]

    def _destroyed(self, event: Json, _: str | None) -> None:
        if self.unique_ids.get(event["executionContextId"]) == event["executionContextUniqueId"]:
            del self.unique_ids[event["executionContextId"]]
