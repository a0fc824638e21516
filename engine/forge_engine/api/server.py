"""The engine's end of the socket."""

import asyncio
import json
import logging
import os
import socket
import struct
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import cache, partial
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError, validate_call

from forge_engine import quick_json
from forge_engine.api import wire
from forge_engine.api.feed import Feed
from forge_engine.api.methods import Methods
from forge_engine.loop import Origin
from forge_engine.nesting import MAX_DEPTH, MAX_VALUES, has_too_many_values, is_too_deep
from forge_engine.onsite import agent_access
from forge_engine.service import Engine
from forge_engine.tasks import Tasks
from forge_kernel.canonical import Json
from forge_kernel.errors import BadInput, ForgeError, NotAuthorised

if TYPE_CHECKING:
    from forge_engine.onsite.doors import Door

log = logging.getLogger(__name__)
PATIENCE_SECONDS = 10  # for a face to send its request, or to take its answer
MOST_AT_A_DOOR = 256  # requests in hand, so that one agent cannot use up the descriptors


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._feed = Feed(engine)
        self._requests = Tasks()
        self._watches = Tasks()
        self._kept = Tasks()  # connections that wait for their next request

    async def open(self) -> None:
        listener = wire.listen(self._engine.home, 0o600)
        self._listener = await wire.server_on(listener, partial(self._accept, None))
        await self._listener.start_serving()
        self._engine.onsite.open_doors(self._accept)

    async def stop_listening(self, seconds: float | None) -> None:
        """Then give the requests in hand this long to be answered."""
        with wire.address(self._engine.home) as address:
            Path(address).unlink(missing_ok=True)
        self._listener.close()
        self._engine.onsite.close_doors()
        await self._requests.wait(seconds)

    async def close(self) -> None:
        await self._requests.cancel()
        await self._watches.cancel()
        await self._kept.cancel()

    def _accept(
        self, door: "Door | None", reader: StreamReader, writer: StreamWriter, start: bytes = b""
    ) -> None:
        if not self._listener.is_serving():
            writer.close()  # ungreeted, the face knows that nothing was read, and tries again
            return
        greeting = {"protocol": wire.PROTOCOL, "pid": os.getpid()}
        try:
            origin = self._origin(door, writer)
            if door and len(door.requests) >= MOST_AT_A_DOOR:
                raise ForgeError(f"{MOST_AT_A_DOOR} requests wait at this socket. Try again later.")
        except ForgeError as error:
            writer.write(wire.encode(greeting | wire.refusal(error)))
            writer.close()
            return
        writer.write(wire.encode(greeting))
        if writer.is_closing():  # the face has given up, and may have sent it elsewhere
            return
        request = self._requests.spawn(self._serve(door, origin, reader, writer, start))
        if door:
            door.requests.add(request)
            request.add_done_callback(door.requests.discard)

    async def _serve(
        self,
        door: "Door | None",
        origin: Origin,
        reader: StreamReader,
        writer: StreamWriter,
        start: bytes,
    ) -> None:
        stays_open = keep = False
        try:
            methods = Methods(self._engine, origin)
            try:
                name, params, keep = await _read_request(reader, start)
                self._engine.reread_files()
                _require_entry(door, origin.caller["uid"])
                if door and door.persona:
                    agent_access.check(self._engine, door.persona, name, params)
                if name == "watch":
                    watch = self._watches.spawn(self._watch(methods, reader, writer))
                    if door:
                        door.watches[watch] = origin.caller["uid"]
                        watch.add_done_callback(door.watches.pop)
                    stays_open = True
                    return
                answer = {"result": await _call(methods, name, params)}
            except Exception as error:
                answer = self._apology(error)
            writer.write(_line(answer))
            if keep and not door:  # where it would let another user use up the descriptors
                if stays_open := await _has_gone_out(writer):
                    self._keep(reader, writer)
                return
            writer.close()
            with suppress(OSError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await writer.wait_closed()
        finally:
            # Python 3.11 raises at the abort of one that has closed after a long answer.
            is_sent = writer.is_closing() and not writer.transport.get_write_buffer_size()
            if not (stays_open or is_sent):
                writer.transport.abort()

    def _keep(self, reader: StreamReader, writer: StreamWriter) -> None:
        async def next_request() -> bytes:
            with suppress(OSError):
                return await reader.read(1)
            return b""

        def heard(waiting: "asyncio.Task[bytes]") -> None:
            if not waiting.cancelled() and waiting.result():
                self._accept(None, reader, writer, waiting.result())
            else:
                writer.transport.abort()

        self._kept.spawn(next_request()).add_done_callback(heard)

    async def _watch(self, methods: Methods, reader: StreamReader, writer: StreamWriter) -> None:
        async def send() -> None:
            async with aclosing(self._feed.updates(methods)) as updates:
                async for changed in updates:
                    writer.write(_line({"result": changed}))
                    with suppress(OSError):
                        await writer.drain()

        sending = self._watches.spawn(send())
        sending.add_done_callback(lambda _: writer.transport.abort())
        try:
            with suppress(OSError):
                await reader.read(1)  # returns when the face goes
        finally:
            sending.cancel()

    def _origin(self, door: "Door | None", writer: StreamWriter) -> Origin:
        """The kernel's word on who is calling."""
        link = writer.get_extra_info("socket")
        pid, uid, _ = struct.unpack(
            "iII", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
        _require_entry(door, uid)
        caller, parent = {"via": "socket", "uid": uid, "pid": pid}, None
        if door:
            caller["user"] = door.users[uid]
        with suppress(OSError):
            with FileIO(f"/proc/{pid}/comm") as name:
                caller["program"] = name.readall().decode(errors="replace").strip()
            parent = None if door else self._engine.corps.lanes.act_of_session(os.getsid(pid))
        return Origin(caller, parent)

    def _apology(self, error: Exception) -> Json:
        if isinstance(error, OSError):
            error = ForgeError(
                f"{error.filename or 'The engine'}: {error.strerror or 'timed out'}."
            )
        if not isinstance(error, ForgeError):
            log.error("A request broke.", exc_info=error)
            error = ForgeError(f"The engine hit a fault; see {self._engine.home.log}.")
        return wire.refusal(error) | {"message": self._engine.config.secrets().mask(str(error))}


def _require_entry(door: "Door | None", uid: int) -> None:
    if uid not in (door.users if door else (os.geteuid(), 0)):
        raise NotAuthorised(
            f"User {uid} is not let in at this socket. "
            "The operator lists who is under [onsite] in forge.toml, and signs that."
        )


async def _has_gone_out(writer: StreamWriter) -> bool:
    if writer.transport.get_write_buffer_size():
        writer.transport.set_write_buffer_limits(0)
        with suppress(OSError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await writer.drain()
    return not (writer.is_closing() or writer.transport.get_write_buffer_size())


def _line(answer: Json) -> bytes:
    return quick_json.encode(answer) + b"\n"


async def _read_request(reader: StreamReader, start: bytes) -> tuple[str, Json, bool]:
    """Its method, its parameters, and whether another will follow it."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            line = (start + await reader.readline()).decode()
        if has_too_many_values(line):
            raise ValueError("too much to read on the engine's own thread")
        request = json.loads(line)
        name, params = request["method"], request.get("params", {})
        if not (isinstance(name, str) and isinstance(params, dict)) or is_too_deep(params):
            raise ValueError("not a request")
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(
            'A request is one line of JSON, {"method": …, "params": {…}}, of at most '
            f"{wire.MAX_REQUEST_BYTES >> 20} MiB, {MAX_VALUES:,} values and {MAX_DEPTH} levels."
        ) from None
    if request.get("protocol", wire.PROTOCOL) != wire.PROTOCOL:
        raise BadInput("The engine is another release. End it.")
    return name, params, request.get("keep") is True


async def _call(methods: Methods, name: str, params: Json) -> Any:
    if name.startswith("_") or not hasattr(Methods, name):
        raise BadInput("The engine has no such method.")
    try:
        return await _checked(name)(methods, **params)
    except ValidationError as error:
        if not error.title.endswith(name):
            raise
        places = ", ".join(str(problem["loc"][0])[:40] for problem in error.errors()[:5])
        raise BadInput(f"These parameters of {name} are missing or wrong: {places}.") from None


@cache
def _checked(name: str) -> Callable[..., Awaitable[Any]]:
    checked: Callable[..., Awaitable[Any]] = validate_call(getattr(Methods, name))
    return checked
