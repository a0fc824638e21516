"""The one byte form (RFC 8785) in which anything is hashed or signed."""

import hashlib
import json
from typing import Any

import orjson
import rfc8785

from forge_kernel.errors import BadInput

Json = dict[str, Any]
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_TEXT = frozenset([str])
_SCALARS = (str, int, type(None))
_UNRECORDABLE = "A value cannot be recorded: use valid Unicode and finite numbers below 2^53."


def canonical(value: Any) -> bytes:
    try:
        if _is_plain(value):
            return orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
        return rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, UnicodeError, orjson.JSONEncodeError) as error:
        raise BadInput(_UNRECORDABLE) from error


def _is_plain(value: Any) -> bool:
    """The quicker `orjson` differs from the RFC only in floats and in how it sorts other keys."""
    if isinstance(value, dict):
        if not (_TEXT.issuperset(map(type, value)) and "".join(value).isascii()):
            return False
        value = value.values()
    elif not isinstance(value, list):
        return isinstance(value, _SCALARS)
    for each in value:  # noqa: SIM110 (twice as quick as `all`, and every entry comes through)
        if not (isinstance(each, _SCALARS) or _is_plain(each)):
            return False
    return True


def compact(value: Any) -> bytes:
    """For content whose very bytes are stored, and so need no one form. It is far quicker."""
    try:
        return _ENCODER.encode(value).encode()
    except ValueError as error:
        raise BadInput(_UNRECORDABLE) from error


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: Any) -> str:
    return sha256(canonical(value))
