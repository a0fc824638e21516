"""Finding secrets in text, and keeping them out of everything that is stored."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

MIN_LENGTH = 8  # anything shorter occurs in ordinary prose
MASK = "[secret]"
# Credentials whose issuers give them a fixed shape. Each is a pattern of its own that starts with
# a literal, which keeps the scan of a large note fast.
_SHAPES = {
    "-----BEGIN ": r"[A-Z ]{0,20}PRIVATE KEY-----[\sA-Za-z0-9+/=:,-]{40,}",
    "sk-": r"(?:ant|proj)-[\w-]{32,}",
    "gh": r"[pousr]_[A-Za-z0-9]{36,}",
    "github_pat_": r"\w{40,}",
    "xox": r"[abps]-\d{6,}-[A-Za-z0-9-]{16,}",
}
_PATTERNS = {start: re.compile(re.escape(start) + rest) for start, rest in _SHAPES.items()}


def strings(value: Any) -> Iterator[str]:
    """Every string in a JSON value, keys included."""
    left = [value]
    while left:
        if isinstance(value := left.pop(), str):
            yield value
        elif isinstance(value, dict):
            for key, item in reversed(value.items()):
                left += item, key
        elif isinstance(value, (list, tuple)):
            left += reversed(value)


def spellings(secrets: Iterable[str]) -> list[str]:
    """The usual ways to write each of them, longest first."""
    found = {
        spelling
        for secret in secrets
        for spelling in (
            secret,
            quote(secret, safe=""),
            quote_plus(secret),
            b64encode(secret.encode()).decode().rstrip("="),
        )
    }
    return sorted(found, key=len, reverse=True)


class Secrets:
    def __init__(self, known: Iterable[str] = ()) -> None:
        self._spellings = spellings(secret for secret in known if len(secret) >= MIN_LENGTH)

    def __repr__(self) -> str:
        return "Secrets(…)"

    def occur_in(self, value: Any, apart_from: Iterable[str] = ()) -> bool:
        passing = spellings(apart_from)
        sought = [spelling for spelling in self._spellings if spelling not in passing]
        for text in strings(value):
            if len(text) < MIN_LENGTH:
                continue
            if any(map(text.__contains__, sought)):
                return True
            for start, pattern in _PATTERNS.items():
                for found in pattern.finditer(text) if start in text else ():
                    if not any(found[0] in spelling for spelling in passing):
                        return True
        return False

    def mask(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask(item) for item in value]
        return value

    def _mask_text(self, text: str) -> str:
        if len(text) >= MIN_LENGTH:
            for spelling in self._spellings:
                text = text.replace(spelling, MASK)
            for start, pattern in _PATTERNS.items():
                if start in text:
                    text = pattern.sub(MASK, text)
        return text
