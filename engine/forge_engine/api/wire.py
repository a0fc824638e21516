"""One JSON object a line. Each request on a connection gets a greeting, and then its answers."""

import json
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forge_engine.home import Home
from forge_kernel.errors import BadInput, ForgeError, LedgerBroken, NotAuthorised

if TYPE_CHECKING:
    from asyncio import Server, StreamReader, StreamWriter

PROTOCOL = 1
SOCKET = "engine.sock"
BACKLOG = 512
MAX_REQUEST_BYTES = 32 << 20
ERRORS: dict[str, type[ForgeError]] = {
    "bad_input": BadInput,
    "not_authorised": NotAuthorised,
    "ledger_broken": LedgerBroken,
    "refused": ForgeError,
}


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def refusal(error: ForgeError) -> dict[str, Any]:
    code = next(code for code, kind in ERRORS.items() if isinstance(error, kind))
    return {"error": code, "message": str(error)}


@contextmanager
def address(home: Home) -> Iterator[str]:
    """A short name for the socket: the kernel takes 108 bytes, and a home can lie deeper."""
    home.run.mkdir(mode=0o700, exist_ok=True)
    folder = os.open(home.run, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET}"
    finally:
        os.close(folder)


def listen(home: Home, mode: int) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with address(home) as name:
        Path(name).unlink(missing_ok=True)  # the lock is ours, so it is a dead engine's
        listener.bind(name)
        Path(name).chmod(mode)
    listener.listen(BACKLOG)
    return listener


async def server_on(
    listener: socket.socket, accept: "Callable[[StreamReader, StreamWriter], None]"
) -> "Server":
    """Not yet serving."""
    from asyncio import start_unix_server

    options: dict[str, Any] = {"backlog": BACKLOG, "start_serving": False}
    if sys.version_info >= (3, 13):  # it would look the socket up by a name that has lapsed
        options["cleanup_socket"] = False
    return await start_unix_server(accept, sock=listener, limit=MAX_REQUEST_BYTES, **options)
