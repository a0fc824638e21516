"""A unified diff that shows every changed byte, in bounded time."""

from collections.abc import Iterator
from difflib import SequenceMatcher

CONTEXT = 3
# Matching is quadratic at worst. Past this many pairs of lines, the changed stretch is shown as
# all removed and all added, which is longer and just as true.
MAX_PAIRS = 4_000_000

Change = tuple[int, int, int, int]  # old start, old end, new start, new end


def unified(before: str, after: str) -> str:
    old, new = _lines(before), _lines(after)
    hunks: list[list[Change]] = []
    for change in _changes(old, new):
        if hunks and change[0] - hunks[-1][-1][1] <= 2 * CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    return "".join(part for hunk in hunks for part in _hunk(old, new, hunk)).removesuffix("\n")


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which would hide a lone CR or a form feed as a line break.
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def _changes(old: list[str], new: list[str]) -> list[Change]:
    shortest, head, tail = min(len(old), len(new)), 0, 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while tail < shortest - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    if not (removed or added):
        return []
    if not 0 < len(removed) * len(added) <= MAX_PAIRS:
        return [(head, head + len(removed), head, head + len(added))]
    steps = SequenceMatcher(None, removed, added).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for tag, a, b, c, d in steps if tag != "equal"]


def _hunk(old: list[str], new: list[str], changes: list[Change]) -> Iterator[str]:
    lead, trail = min(CONTEXT, changes[0][0]), min(CONTEXT, len(old) - changes[-1][1])
    at, end = changes[0][0] - lead, changes[-1][1] + trail
    yield f"@@ -{_span(at, end)} +{_span(changes[0][2] - lead, changes[-1][3] + trail)} @@\n"
    for old_start, old_end, new_start, new_end in changes:
        yield _marked(" ", old[at:old_start])
        yield _marked("-", old[old_start:old_end])
        yield _marked("+", new[new_start:new_end])
        at = old_end
    yield _marked(" ", old[at:end])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> str:
    unended = bool(lines) and not lines[-1].endswith("\n")
    return mark.join(["", *lines]) + "\n\\ No newline at end of file\n" * unended
