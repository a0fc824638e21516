"""The Chrome DevTools Protocol over Chromium's pipe: JSON messages, each ended by a NUL."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import cast

from forge_engine import quick_json
from forge_kernel.canonical import Json
from forge_kernel.errors import ForgeError

log = logging.getLogger(__name__)
ANSWER_SECONDS = 60.0
NO_SUCH_SESSION = -32001
FRAME_HELD = "The frame waits for a request that is held."

Unsubscribe = Callable[[], None]
Handler = Callable[[Json, str | None], object]


class CdpError(ForgeError):
    """Chromium said no."""

    def __init__(self, method: str, message: str, code: int = 0) -> None:
        super().__init__(f"{method}: {message}")
        self.method = method
        self.message = message
        self.code = code


class CdpGone(ForgeError):
    """No answer will come: the browser or the target is gone, or the deadline has passed."""


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.closed = False
        self.on_close: Callable[[], None] = lambda: None
        self._ids = count(1)
        self._unfinished = bytearray()
        self._waiting: dict[int, tuple[asyncio.Future[Json], str, str | None]] = {}
        self._handlers: dict[str, list[Handler]] = {}
        self._sessions: dict[str, Session] = {}

    def send(
        self,
        method: str,
        params: Json | None = None,
        *,
        session: str | None = None,
        timeout: float | None = ANSWER_SECONDS,
    ) -> asyncio.Future[Json]:
        """It goes out now, before the answer is awaited."""
        if self.closed:
            return _gone("The browser is gone.")
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Json] = loop.create_future()
        number = self.post(method, params, session=session)
        self._waiting[number] = answer, method, session
        late = f"The browser did not answer {method} in time."
        timer = None if timeout is None else loop.call_later(timeout, self._give_up, number, late)

        def ended(_: object) -> None:
            self._waiting.pop(number, None)
            if timer:
                timer.cancel()

        answer.add_done_callback(ended)
        return answer

    def post(self, method: str, params: Json | None = None, *, session: str | None = None) -> int:
        """Send now and ignore the answer. A session gets its commands in the order sent."""
        number = next(self._ids)
        message: Json = {"id": number, "method": method, "params": params or {}}
        if session:
            message["sessionId"] = session
        if not self.closed and not self._transport.is_closing():
            self._transport.write(quick_json.encode(message) + b"\0")
        return number

    def on(self, event: str, handler: Handler) -> Unsubscribe:
        """Hear `event` from the browser and from every session. A handler must not block."""
        return _subscribe(self._handlers.setdefault(event, []), handler)

    def session(self, session_id: str, target_id: str, kind: str = "page") -> "Session":
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(self, session_id, target_id, kind)
        return self._sessions[session_id]

    def end_session(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            session.closed = True
            session.handlers.clear()
        self.abandon(session_id, "The tab or frame is gone.")

    def abandon(self, session_id: str, why: str) -> None:
        """Stop waiting for a session's answers. Chromium never sends those of a dead target."""
        for number, (_, _, session) in list(self._waiting.items()):
            if session == session_id:
                self._give_up(number, why)

    def close(self) -> None:
        self._transport.abort()
        self.connection_lost(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.closed:
            return
        self.closed = True
        for number in list(self._waiting):
            self._give_up(number, "The browser is gone.")
        for session_id in list(self._sessions):
            self.end_session(session_id)
        self._handlers.clear()
        self.on_close()

    def data_received(self, data: bytes) -> None:
        self._unfinished += data
        if b"\0" in data:
            *messages, self._unfinished = self._unfinished.split(b"\0")
            for message in messages:
                self._dispatch(quick_json.decode(message))

    def _dispatch(self, message: Json) -> None:
        if "id" in message:
            self._answer(message)
            return
        event, params = message["method"], message.get("params", {})
        session_id = message.get("sessionId")
        session = self._sessions.get(session_id or "")
        for handler in (
            *(session.handlers.get(event, ()) if session else ()),
            *self._handlers.get(event, ()),
        ):
            try:
                handler(params, session_id)
            except Exception:  # one listener's mistake must not cost the connection
                log.exception("A listener for %s broke.", event)

    def _answer(self, message: Json) -> None:
        waiting = self._waiting.pop(message["id"], None)
        if waiting is None or waiting[0].done():
            return
        answer, method, _ = waiting
        if (error := message.get("error")) is None:
            answer.set_result(message.get("result", {}))
        elif error.get("code") == NO_SUCH_SESSION:
            answer.set_exception(CdpGone("The tab or frame is gone."))
        else:
            answer.set_exception(CdpError(method, error.get("message", ""), error.get("code", 0)))

    def _give_up(self, number: int, why: str) -> None:
        if (waiting := self._waiting.pop(number, None)) and not waiting[0].done():
            waiting[0].set_exception(CdpGone(why))


class Session:
    """One target: a `page`, an `iframe` in a process of its own, or a `worker`."""

    def __init__(self, connection: Connection, session_id: str, target_id: str, kind: str) -> None:
        self.connection = connection
        self.id = session_id
        self.target_id = target_id
        self.kind = kind
        self.parent: Session | None = None
        self.closed = False
        self.held: str | None = None  # the act that this frame's navigation waits for
        self.handlers: dict[str, list[Handler]] = {}

    def send(
        self, method: str, params: Json | None = None, *, timeout: float | None = ANSWER_SECONDS
    ) -> asyncio.Future[Json]:
        if self.held:
            return _gone(FRAME_HELD)
        return self.connection.send(method, params, session=self.id, timeout=timeout)

    def hold(self, act_id: str | None) -> None:
        """Chromium keeps a frame's commands back while it navigates, so none is waited for."""
        self.held = act_id
        if act_id:
            self.connection.abandon(self.id, FRAME_HELD)

    def post(self, method: str, params: Json | None = None) -> None:
        self.connection.post(method, params, session=self.id)

    def on(self, event: str, handler: Handler) -> Unsubscribe:
        """As `Connection.on`, for this session alone. The listener ends with the session."""
        return _subscribe(self.handlers.setdefault(event, []), handler)


def _gone(why: str) -> asyncio.Future[Json]:
    answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
    answer.set_exception(CdpGone(why))
    return answer


def _subscribe(handlers: list[Handler], handler: Handler) -> Unsubscribe:
    def unsubscribe() -> None:
        with suppress(ValueError):
            handlers.remove(handler)

    handlers.append(handler)
    return unsubscribe
