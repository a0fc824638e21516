"""One frame's document, and the agent that we keep in an isolated world of it."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from forge_engine.web.browser.cdp import CdpError, CdpGone, Session
from forge_engine.web.browser.tab import Tab
from forge_engine.web.page import kit
from forge_engine.web.page.prefixes import Prefixes
from forge_engine.web.page.trouble import Left, Trouble
from forge_engine.web.page.world import MAKER, WORLD, World
from forge_kernel.canonical import Json

HANDLES = "forge-handles"  # the group of remote objects that are let go after use
DEEPEST_CLOSED_ROOT = 5
MOST_FRAMES = 200
_ANSWER = "function (method, parameters) { return this.answer(method, parameters) }"


@dataclass(eq=False)
class Document:
    tab: Tab
    session: Session
    frame_id: str
    prefixes: Prefixes
    parent: "Document | None" = None
    owner: str = ""  # the ref of its frame element, in the parent
    prefix: str = ""
    title: str = ""
    gone: bool = False
    children: dict[str, "Document"] = field(default_factory=dict)  # by their `owner`
    _agent: str = ""
    _context: int = 0
    _suspects: int = 0
    _installing: asyncio.Task[None] | None = None

    def lineage(self) -> Iterator["Document"]:
        """Itself, then the documents around it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def family(self) -> Iterator["Document"]:
        """Itself, then the frames in it that have been looked at."""
        yield self
        for child in self.children.values():
            yield from child.family()

    def warm(self) -> asyncio.Task[None]:
        """Send the agent on its way now, while the page is still loading."""
        if self._installing is None or (self._installing.done() and not self._agent):
            self._installing = asyncio.create_task(self._install())
            self._installing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._installing

    async def ask(self, method: str, /, **parameters: Any) -> Any:
        """Call one of the methods in `script/agent.js`."""
        answer = json.loads((await self.call(_ANSWER, method, parameters))["value"])
        self.title, self._suspects = answer["title"], answer["suspects"]
        if "problem" in answer:
            raise Trouble(answer["problem"], answer["candidates"])
        return answer["value"]

    @asynccontextmanager
    async def until_cue(
        self, method: str, /, **parameters: Any
    ) -> AsyncIterator[tuple[Any, Awaitable[Any]]]:
        """`ask` a method that cues midway. Gives what it said then, and its answer to come."""
        with World.of(self.session).cue() as (number, cue):
            answer = self.tab.begin(self.ask(method, cue=number, **parameters))
            self.tab.begin(cue)
            try:
                await self.tab.wait_for(lambda: cue.done() or answer.done())
                yield (cue if cue.done() else answer).result(), answer
            finally:
                answer.cancel()

    async def read(self, method: str, /, **parameters: Any) -> Any:
        """`ask`, and again whenever the walk came upon closed shadow roots."""
        for _ in range(DEEPEST_CLOSED_ROOT):
            value = await self.ask(method, **parameters)
            if not (self._suspects and await self._open_closed_roots()):
                break
        return value

    async def call(self, function: str, *values: Any, by_value: bool = True) -> Json:
        """Run `function` with the agent as `this`."""
        await self._installed()
        return await self._call(function, [{"value": value} for value in values], by_value)

    async def node(self, ref: str) -> Json:
        """The element as the DOM domain describes it."""
        handle = await self.call("function (r) { return this.behind(r) }", ref, by_value=False)
        if "objectId" not in handle:
            raise Left
        described = await self.send("DOM.describeNode", {"objectId": handle["objectId"]})
        self.let_go()
        node: Json = described["node"]
        return node

    async def describe(self, backend_node_id: int) -> Json:
        await self._installed()
        handle = await self._handle(backend_node_id)
        answer = await self._call("function (e) { return this.describe(e) }", [handle], True)
        self.let_go()
        described: Json = json.loads(answer["value"])
        return described

    async def child(self, owner: str) -> "Document":
        """The document in one of this one's frames."""
        known = self.children.get(owner)
        if known and not (known.gone or known.session.closed):
            with suppress(Left):
                await known.call("function () {}")
                return known
        if not (frame_id := (await self.node(owner)).get("frameId")):
            raise Trouble(f"The element {owner} is no frame.")
        session = self.tab.frame_sessions.get(frame_id, self.session)
        self.children.pop(owner, None)
        if len(self.children) >= MOST_FRAMES:  # a page that keeps replacing its frames
            del self.children[next(iter(self.children))]
        self.children[owner] = Document(self.tab, session, frame_id, self.prefixes, self, owner)
        return self.children[owner]

    async def send(self, method: str, params: Json) -> Json:
        """For commands that name something of this document: a refusal means that it is gone."""
        try:
            return await self.tab.unless_blocked(self.session.send(method, params))
        except CdpError:
            self.gone = True
        except CdpGone:
            if self.session is self.tab.session and not self.tab.closed:
                raise
            self.gone = True
        raise Left

    async def _call(self, function: str, arguments: list[Json], by_value: bool) -> Json:
        call = {"objectId": self._agent, "functionDeclaration": function, "arguments": arguments}
        manner = {"returnByValue": by_value, "awaitPromise": True, "objectGroup": HANDLES}
        return _result(await self.send("Runtime.callFunctionOn", call | manner))

    async def _installed(self) -> None:
        if not self._agent:
            await asyncio.shield(self.warm())

    async def _install(self) -> None:
        world, place = World.of(self.session), {"frameId": self.frame_id, "worldName": WORLD}
        self._context = (await self.send("Page.createIsolatedWorld", place))["executionContextId"]
        if not (unique := world.unique_ids.get(self._context)):
            self.gone = True
            raise Left

        async def run(expression: str) -> Json:
            asked = {"expression": expression, "uniqueContextId": unique}
            return await self.send("Runtime.evaluate", asked)

        prefix, agent = await asyncio.gather(
            run(f"globalThis.doc ??= {json.dumps(self.prefixes.next())}"),
            run(f"globalThis.agent ??= {MAKER}?.(doc)"),
        )
        if "objectId" not in _result(agent):  # a document that ran no script on arrival
            agent = await run(f"globalThis.agent ??= {kit.agent_source()}(doc)")
        self.prefix, self._agent = _result(prefix)["value"], _result(agent)["objectId"]

    async def _handle(self, backend_node_id: int) -> Json:
        wanted = {"backendNodeId": backend_node_id, "executionContextId": self._context}
        resolved = await self.send("DOM.resolveNode", wanted | {"objectGroup": HANDLES})
        return {"objectId": resolved["object"]["objectId"]}

    async def _open_closed_roots(self) -> bool:
        listed = await self.call("function () { return this.takeSuspects() }", by_value=False)
        own = {"objectId": listed["objectId"], "ownProperties": True}
        items = (await self.send("Runtime.getProperties", own))["result"]
        hosts = (item["value"]["objectId"] for item in items if item["name"].isdigit())
        nodes = await asyncio.gather(
            *(self.send("DOM.describeNode", {"objectId": host, "depth": 0}) for host in hosts)
        )
        roots = [root for each in nodes for root in each["node"].get("shadowRoots", ())]
        closed = [root for root in roots if root["shadowRootType"] == "closed"]
        for root in closed:
            handle = await self._handle(root["backendNodeId"])
            await self._call("function (root) { this.adoptRoot(root) }", [handle], True)
        self.let_go()
        return bool(closed)

    def let_go(self) -> None:
        self.session.post("Runtime.releaseObjectGroup", {"objectGroup": HANDLES})


def _result(answer: Json) -> Json:
    if details := answer.get("exceptionDetails"):
        thrown = details.get("exception", {}).get("description", details["text"])
        raise Trouble("The page could not be read. Open it again.", [thrown[:500]])
    result: Json = answer["result"]
    return result
