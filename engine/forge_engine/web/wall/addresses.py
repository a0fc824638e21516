"""What an address is: its origin, and whether it lies on the public internet."""

import asyncio
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from forge_engine.drivers.protocol import OutOfBounds

PUBLIC, PRIVATE = "public", "private"
PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
REMEMBER_SECONDS = 60
RESOLVE_SECONDS = 10
MOST_REMEMBERED = 4096
SHORT_URL = 200  # such as an origin, which every act on a page asks about
# Reserved for tests and examples by RFC 2606, so none of them names a real service.
STAND_INS = "*.example", "*.test", "example.com", "*.example.com", "example.org", "*.example.org"
_HOLDS_IPV4 = ip_network("64:ff9b::/96"), ip_network("::/96"), ip_network("::ffff:0:0/96")


@dataclass(frozen=True)
class Site:
    scheme: str
    host: str
    port: int

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + f":{self.port}" * (self.port != PORTS[self.scheme])

    @property
    def as_web(self) -> "Site":
        """For a WebSocket's site, the one that serves pages on the same port."""
        return Site(self.scheme.replace("ws", "http"), self.host, self.port)


@dataclass(frozen=True)
class Place:
    """Where a name leads. With no addresses, it leads nowhere."""

    network: str
    addresses: tuple[str, ...] = ()
    port: int | None = None  # where a resolver rule gives another


def site_of(url: str) -> Site:
    """As Chromium reads it: `http://0x7f.1` and `http://a@127.0.0.1\\b` both name loopback."""
    return (_remembered_site if len(url) <= SHORT_URL else _parsed_site)(url)


def _parsed_site(url: str) -> Site:
    from ada_url import URL

    try:
        parsed = URL(url)
    except ValueError:
        raise OutOfBounds("That is not a web address. Write it as https://HOST/PATH.") from None
    if (scheme := parsed.protocol[:-1]) not in ("http", "https"):
        raise OutOfBounds(f"{scheme[:20]}: addresses are banned. Only http and https are open.")
    # With a final dot it is the same host, and must not get around a ban.
    return Site(scheme, parsed.hostname.strip("[]").rstrip("."), int(parsed.port or PORTS[scheme]))


_remembered_site = lru_cache(maxsize=256)(_parsed_site)


def network_of(address: str) -> str:
    found: IPv4Address | IPv6Address = ip_address(address)
    if isinstance(found, IPv6Address):
        if found.is_site_local:
            return PRIVATE
        if any(found in block for block in _HOLDS_IPV4):
            found = IPv4Address(int(found) & 0xFFFFFFFF)
        else:
            found = found.sixtofour or found
    return PUBLIC if found.is_global and not found.is_multicast else PRIVATE


def flag_value(flags: Sequence[str], name: str) -> str | None:
    """Of a switch that is given twice, Chromium takes the last."""
    given = [flag.lstrip("-").partition("=") for flag in flags]
    return next((value for key, _, value in reversed(given) if key == name), None)


class Resolver:
    """Resolves names for the browser, under the `--host-resolver-rules` of its settings."""

    def __init__(self, rules: str) -> None:
        words = [rule.lower().split() for rule in rules.split(",")]
        self._mapped = [(w[1], w[2]) for w in words if len(w) == 3 and w[0] == "map"]
        self._excluded = [w[1] for w in words if len(w) == 2 and w[0] == "exclude"]
        self._known: dict[tuple[str, int], tuple[float, Place]] = {}
        self._asking: dict[tuple[str, int], asyncio.Task[Place]] = {}

    def known(self, host: str, port: int) -> Place | None:
        until, place = self._known.get((host, port), (0, None))
        return place if time.monotonic() < until else None

    async def place(self, host: str, port: int) -> Place:
        if place := self.known(host, port):
            return place
        if (key := (host, port)) not in self._asking:
            self._asking[key] = asyncio.create_task(self.afresh(host, port))
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        return await asyncio.shield(self._asking[key])

    async def afresh(self, host: str, port: int) -> Place:
        target, new_port = _split(self._target(host, port))
        addresses = await _look_up(target)
        private = any(network_of(address) == PRIVATE for address in addresses)
        # The operator has signed that this made-up name stands for a public site.
        if target != host and any(fnmatchcase(host, pattern) for pattern in STAND_INS):
            private = False
        if _literal(host) or _is_localhost(host):
            private = private or _is_localhost(host) or network_of(host) == PRIVATE
        place = Place(PRIVATE if private else PUBLIC, addresses, new_port)
        if len(self._known) >= MOST_REMEMBERED:
            self._known.clear()
        self._known[host, port] = time.monotonic() + (REMEMBER_SECONDS if addresses else 1), place
        return place

    def _target(self, host: str, port: int) -> str:
        if not any(fnmatchcase(host, pattern) for pattern in self._excluded):
            for pattern, target in self._mapped:
                if fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{port}", pattern):
                    return target
        return f"[{host}]" if ":" in host else host


def _split(target: str) -> tuple[str, int | None]:
    with suppress(ValueError):
        if not re.match(r"[~^]", target):  # ~NOTFOUND
            parts = urlsplit(f"//{target}")
            return parts.hostname or "", parts.port
    return "", None


@lru_cache(maxsize=256)
def _literal(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _is_localhost(host: str) -> bool:
    return host == "localhost" or host.endswith(".localhost")


async def _look_up(host: str) -> tuple[str, ...]:
    if not host or _literal(host):
        return (host,) if host else ()
    if _is_localhost(host):  # Chromium never asks DNS for these
        return "127.0.0.1", "::1"
    try:
        async with asyncio.timeout(RESOLVE_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(host, 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return ()
    return tuple(dict.fromkeys(str(each[4][0]) for each in found))
