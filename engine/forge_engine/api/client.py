"""A face's way to the engine: attach to the one that runs, or host one in a worker thread.

Attaching imports the standard library only, so that a short command starts fast.
"""

from __future__ import annotations

import json
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from forge_engine.api import wire
from forge_engine.home import Home
from forge_engine.lock import HomeLock
from forge_kernel.errors import BadInput, ForgeError

if TYPE_CHECKING:
    from forge_engine.api.views import View
    from forge_engine.host import Host

ATTACH_SECONDS = 30.0
MOST_KEPT = 2
_RESULT = b'{"result":'
Link = tuple[socket.socket, BinaryIO]


class EngineGone(ForgeError):
    """The engine ended before it answered."""


class Client:
    """Safe to share between threads. Every call blocks, so a screen calls from a worker.

    `role` is what an engine hosted here calls itself. Any role but `command` is resident: it
    watches files, follows gateways and runs lanes.
    """

    def __init__(self, home: Home, role: str = "command") -> None:
        self.home = home
        self._role = role
        self._host: Host | None = None
        self._hosting = threading.Lock()
        self._closed = self._was_attached = False
        self._watch: socket.socket | None = None
        self._kept: list[Link] = []  # connections that the engine has left open

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(hurry=kind is KeyboardInterrupt)

    @property
    def hosting(self) -> bool:
        return self._host is not None and self._host.alive

    @property
    def closed(self) -> bool:
        return self._closed

    def call(self, method: str, **params: Any) -> Any:
        """Never sent twice: a request that the engine may have read is not repeated."""
        return _result(self._answer_to(method, params))

    def call_for_json(self, method: str, **params: Any) -> bytes:
        """The result unparsed, for a long one that is only printed."""
        line = self._answer_to(method, params)
        if not (line.startswith(_RESULT) and line.endswith(b"}\n")):
            return json.dumps(_result(line)).encode()
        return line[len(_RESULT) : -2]

    def watch(self, show: Callable[[View], None]) -> None:
        """Feed `show` until `close`. When the host goes, attach again or take over."""
        from forge_engine.quick_json import decode  # not worth a command's import

        while not self._closed:
            with suppress(EngineGone):
                self._watch, answers = self._attach(_request("watch", {}))
                with self._watch, answers:
                    while not self._closed:
                        show(_result(_next_line(answers), decode))

    def take_over(self) -> None:
        """Host the engine if nobody does."""
        self.home.require()
        if not self._hosted_elsewhere():
            self._try_hosting()

    def close(self, *, carry_on: bool = False, hurry: bool = False) -> None:
        """Stop an engine hosted here. With `carry_on`, a detached `serve` takes it over."""
        self._closed = True
        if self._watch is not None:
            with suppress(OSError):
                self._watch.shutdown(socket.SHUT_RDWR)
        self._drop_kept()
        with self._hosting:
            if self._host is not None:
                self._host.stop(carry_on=carry_on, hurry=hurry)
                self._host = None

    def _answer_to(self, method: str, params: dict[str, Any]) -> bytes:
        keep, line = self._role != "command", b""
        link = self._attach(_request(method, params, keep))
        try:
            return (line := _next_line(link[1]))
        finally:
            if keep and line.endswith(b"\n") and len(self._kept) < MOST_KEPT:
                self._kept.append(link)
            else:
                _close(link)
            if self._closed:
                self._drop_kept()

    def _drop_kept(self) -> None:
        with suppress(IndexError):
            while True:
                _close(self._kept.pop())

    def _attach(self, request: bytes) -> Link:
        deadline = time.monotonic() + ATTACH_SECONDS
        with suppress(IndexError):
            if greeted := _greeted(self._kept.pop(), request):
                return greeted
        while (greeted := self._connect(request)) is None:
            late, elsewhere = time.monotonic() > deadline, self._hosted_elsewhere()
            if elsewhere and (late or not self._was_attached):  # else it may be restarting
                raise ForgeError(f"No engine answers at {self.home.root}. {elsewhere}")
            if late:
                raise ForgeError(
                    f"An engine holds {self.home.root} but does not answer. "
                    f"Its process id is in {self.home.run / 'lock'}; end or continue it."
                )
            if elsewhere or not self._try_hosting():
                time.sleep(0.1 if elsewhere else 0.01)
        self._was_attached = True
        return greeted

    def _hosted_elsewhere(self) -> str | None:
        """Why this process must not host, with the cure."""
        if self.home.is_door:
            return "Start its service, and see that [onsite] in its forge.toml is signed."
        if not self.home.is_mine:  # root would leave files there that the owner cannot open
            return "The home is another user's, so only that user may run one."
        if self._role != "command" and (unit := self.home.unit()):
            return f"Start its service: `systemctl start {unit.name}`."
        return None

    def _connect(self, request: bytes) -> Link | None:
        self.home.require()
        end = socket.socket(socket.AF_UNIX)
        end.settimeout(ATTACH_SECONDS)
        try:
            with wire.address(self.home) as address:
                end.connect(address)
        except OSError:
            end.close()
            return None
        return _greeted((end, end.makefile("rb")), request)

    def _try_hosting(self) -> bool:
        with self._hosting:
            if self._closed:
                raise EngineGone("The engine has stopped.")
            if (lock := HomeLock.take(self.home)) is None:
                return False
            from forge_engine.host import Host

            self._host = Host.start(self.home, lock, self._role)
            return True


def _request(method: str, params: dict[str, Any], keep: bool = False) -> bytes:
    line = wire.encode(
        {"protocol": wire.PROTOCOL, "method": method, "params": params, "keep": keep}
    )
    if len(line) > wire.MAX_REQUEST_BYTES:
        raise BadInput(f"The request is over {wire.MAX_REQUEST_BYTES >> 20} MiB. Split it.")
    return line


def _greeted(link: Link, request: bytes) -> Link | None:
    """An engine acts on nothing before it has greeted, so without a greeting nothing is done."""
    end, answers = link
    try:
        end.settimeout(ATTACH_SECONDS)
        with suppress(ConnectionError):  # the greeting says why, or the missing answer
            end.sendall(request)
        greeting = json.loads(answers.readline())
    except (OSError, ValueError):
        greeting = None
    if greeting and greeting["protocol"] == wire.PROTOCOL and "error" not in greeting:
        end.settimeout(None)
        return link
    _close(link)
    if greeting and greeting["protocol"] == wire.PROTOCOL:
        raise wire.ERRORS[greeting["error"]](greeting["message"])
    if greeting:
        raise ForgeError(f"The engine (process {greeting['pid']}) is another release. End it.")
    return None


def _close(link: Link) -> None:
    for part in link:
        part.close()


def _next_line(answers: BinaryIO) -> bytes:
    try:
        return answers.readline()
    except (OSError, ValueError):
        return b""


def _result(line: bytes, decode: Callable[[bytes], Any] = json.loads) -> Any:
    try:
        answer = decode(line)
    except ValueError:
        raise EngineGone(
            "The engine ended before it answered. "
            "See `forge-cockpit ledger list` for what happened before you try again."
        ) from None
    if "error" in answer:
        raise wire.ERRORS[answer["error"]](answer["message"])
    return answer["result"]
