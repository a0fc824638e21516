"""JSON for the engine's answers and Chromium's messages, which can be long or many."""

import json
from typing import Any

import orjson


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # such as half of a character, or a number past 64 bits
        return json.dumps(value, separators=(",", ":")).encode()


def decode(text: bytes | bytearray) -> Any:
    """For what holds no number past 64 bits."""
    try:
        return orjson.loads(text)
    except ValueError:  # perhaps for half of a character
        return json.loads(text.decode(errors="replace"))
