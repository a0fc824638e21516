"""What an agent has done to a page: the act at work on it now, and the steps before that."""

import asyncio
import time
from dataclasses import dataclass

from forge_engine.web.browser.tab import Tab
from forge_engine.web.page.world import World
from forge_engine.web.wall.catch import Caught
from forge_kernel.canonical import Json

INPUTS = {
    *("web.click", "web.hover", "web.drag", "web.press", "web.dialog", "web.evaluate"),
    *("web.type", "web.fill", "web.select", "web.upload", "web.drop"),
}
LOOKS = {"web.snapshot", "web.find", "web.wait", "web.screenshot", "web.console", "web.network"}
AFTERMATH_SECONDS = 2.0  # what a page sends this soon after an act still counts as its doing
PICTURE_SECONDS = 0.5  # that a review waits for it
PICTURE_PATIENCE = 10
PICTURE_CHARACTERS = 4000
MOST_STEPS = 50
# The visible text, and no field's value. Its work is bounded, since it runs before each input.
_PICTURE = """(limit => {
  let text = "", left = 3000;
  const walk = node => {
    const children = node.assignedNodes?.().length ? node.assignedNodes() : null;
    for (const child of children ?? (node.shadowRoot ?? node).childNodes) {
      if (text.length > limit || left-- < 0) return;
      if (child.nodeType === 3) text += child.data.slice(0, limit).replace(/\\s+/g, " ");
      if (child.nodeType !== 1 || /^(textarea|select)$/.test(child.localName)) continue;
      const {display} = getComputedStyle(child);
      if (display === "none") continue;
      const inLine = /^(inline|table-cell|contents)/.test(display);
      const gap = display === "inline" ? "" : inLine ? " " : "\\n";
      text += gap;
      walk(child);
      text += gap;
    }
  };
  walk(document.body);
  return (text + (text.length > limit || left < 0 ? "\\n…" : "")).toWellFormed();
})"""


@dataclass
class Trail:
    """The inputs to one document, since it was loaded at `url`."""

    url: str
    document: int
    steps: list[Json]  # each an act, and the roles and names of its elements


@dataclass
class Doing:
    act: str
    tab: Tab
    caught: Caught
    is_input: bool
    restaging: str | None  # the lapsed act whose steps this repeats
    picture: "Picture | None" = None
    until: float = float("inf")
    raised: int = 0  # acts under it that no rule let through

    def covers(self, tab: Tab | None) -> bool:
        near = tab is None or tab is self.tab or tab.opener_id == self.tab.id
        return near and time.monotonic() < self.until


class Picture:
    """A tab whose navigation is held answers nothing, so this is asked for beforehand."""

    def __init__(self, tab: Tab) -> None:
        # In our own world, where the page cannot redefine what it calls.
        where = World.of(tab.session).top
        asked = {"expression": f"{_PICTURE}({PICTURE_CHARACTERS})", "silent": True, **where}
        self._answer = tab.session.send("Runtime.evaluate", asked, timeout=PICTURE_PATIENCE)
        self._answer.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def text(self) -> str:
        """Empty if the page has not answered."""
        await asyncio.wait([self._answer], timeout=PICTURE_SECONDS)
        if not self._answer.done() or self._answer.exception():
            return ""
        text = str(self._answer.result()["result"].get("value", ""))[: 3 * PICTURE_CHARACTERS]
        lines = text.encode(errors="replace").decode().split("\n")
        return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
