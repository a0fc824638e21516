"""Notes on disk, confined to the vault."""

import asyncio
import os
import stat
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from io import FileIO
from itertools import groupby
from pathlib import Path

from forge_engine.drivers.protocol import ActFailed, OutOfBounds
from forge_engine.drivers.vault.reserved import Reserved
from forge_engine.files import draft_name, replace_in
from forge_engine.home import Home
from forge_engine.threads import SMALL_BYTES

MAX_NOTE_BYTES = 4 << 20
SUFFIXES = (".md", ".markdown", ".txt")


class Notes:
    def __init__(self, home: Home, name: str) -> None:
        self.name = name  # as the settings give it, which stays true in a copy of the home
        self.root = root = Path(os.path.realpath(home.resolve(name)))
        self._home = home
        self._inside = f"{root}/"
        self._home_device = home.root.stat().st_dev
        if home.root.is_relative_to(root) or root.is_relative_to(home.personas):
            raise OutOfBounds(
                "The vault overlaps the home's own files, such as each soul.md. "
                "Set vault.path in forge.toml to another folder."
            )

    def reserved(self) -> Reserved:
        return Reserved(self._home, str(self.root))

    def folder(self, written: str) -> str:
        """Where `written` really leads, from the top of the vault. That is what rules match."""
        if not written.isprintable() or "\\" in written:
            raise OutOfBounds("A path takes printable characters, with / between folders.")
        real = self._real(written) + "/"
        if not real.startswith(self._inside):
            raise OutOfBounds("The path leads outside the vault.")
        parts = real.removeprefix(self._inside).split("/")[:-1]
        # A write to .obsidian or .git would be code that the operator's own programs run.
        if any(part.startswith(".") for part in parts):
            raise OutOfBounds("Hidden files and folders, such as .obsidian, are not notes.")
        return "/".join(parts)

    def _real(self, written: str) -> str:
        """`realpath` is spared where it would only look at the folders above the vault."""
        path = self._inside
        for part in written.split("/"):
            if part in ("", ".", "..") or os.path.islink(path + part):  # noqa: PTH114
                return os.path.realpath(os.path.join(self._inside, written))  # noqa: PTH118
            path += f"{part}/"
        return path[:-1]

    def is_near(self, path: str) -> bool:
        """Whether its folder is on the ledger's own disk, for which the engine waits anyway."""
        try:
            return os.lstat(self._inside + path.rpartition("/")[0]).st_dev == self._home_device
        except OSError:
            return False

    def note(self, written: str) -> str:
        path = self.folder(written)
        if not path.lower().endswith(SUFFIXES):
            raise OutOfBounds(f"A note's name ends in one of {', '.join(SUFFIXES)}.")
        return path

    async def look(self, path: str) -> bytes | None:
        """`read`, off the event loop unless the note is small and on the ledger's own disk."""
        try:
            found = os.lstat(self._inside + path)
        except OSError:
            return self.read(path)
        is_quick = found.st_size <= SMALL_BYTES and found.st_dev == self._home_device
        return self.read(path) if is_quick else await asyncio.to_thread(self.read, path)

    def read(self, path: str) -> bytes | None:
        try:
            with self._folder_of(path) as at:
                return _read_in(at, path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise _explained(path, error) from None

    def read_each(self, paths: Iterable[str]) -> Generator[tuple[str, bytes | None], None, None]:
        """With one descent for the notes of a folder. None for one that cannot be read."""
        for _, neighbours in groupby(paths, lambda path: path.rpartition("/")[0]):
            with ExitStack() as opened:
                at = None
                for path in neighbours:
                    try:
                        at = opened.enter_context(self._folder_of(path)) if at is None else at
                        content = _read_in(at, path)
                    except FileNotFoundError:
                        content = b""
                    except (OSError, ActFailed):
                        content = None
                    yield path, content

    def put(self, path: str, content: bytes | None, act_id: str) -> None:
        """Replace the note in one step, keeping its mode. None removes it."""
        name = path.rpartition("/")[2]
        try:
            with self._folder_of(path, create=content is not None) as at:
                if content is None:
                    os.unlink(name, dir_fd=at)
                    os.fsync(at)
                else:
                    replace_in(at, name, content, act_id, _mode_for(at, name))
        except OSError as error:
            raise _explained(path, error) from None

    def drop_draft(self, path: str, act_id: str) -> None:
        """What a `put` leaves behind if the engine is killed in it."""
        with suppress(OSError, ActFailed), self._folder_of(path) as at:
            os.unlink(draft_name(act_id), dir_fd=at)

    def walk(self, folder: str) -> Iterator[str]:
        """Every note under `folder`, in order of path. Links are not followed."""
        try:
            with os.scandir(self.root / folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            raise _explained(folder or "the vault", error) from None
        for entry in entries:
            path = f"{folder}/{entry.name}".lstrip("/")
            if entry.name.startswith(".") or not entry.name.isprintable():
                continue
            if entry.is_dir(follow_symlinks=False):
                with suppress(ActFailed):
                    yield from self.walk(path)
            elif entry.is_file(follow_symlinks=False) and path.lower().endswith(SUFFIXES):
                yield path

    def _folder_of(self, path: str, *, create: bool = False) -> "_Opened":
        """Descend without following links, so one planted after the gates leads nowhere."""
        try:
            at = os.open(self._inside, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            raise ActFailed(f"The vault {self.root} does not exist. Mount or make it.") from None
        try:
            for folder in path.split("/")[:-1]:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(folder, stat.S_IMODE(os.fstat(at).st_mode), dir_fd=at)
                        os.fsync(at)
                inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at)
                os.close(at)
                at = inner
        except BaseException:
            os.close(at)
            raise
        return _Opened(at)


class _Opened(int):
    """A descriptor that `with` closes."""

    def __enter__(self) -> int:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self)


def _explained(path: str, error: OSError) -> ActFailed:
    return ActFailed(f"{path}: {error.strerror}.")


def _mode_for(folder: int, name: str) -> int:
    try:
        return stat.S_IMODE(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return stat.S_IMODE(os.fstat(folder).st_mode) & 0o664  # as private as its folder


def _read_in(folder: int, path: str) -> bytes:
    name = path.rpartition("/")[2]
    # Without O_NONBLOCK a named pipe would hang the open.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise ActFailed(f"{path} is not a regular file.")
        check_size(path, found.st_size)
        if len(content := os.read(descriptor, found.st_size + 1)) == found.st_size:
            return content
        return content + FileIO(descriptor, closefd=False).readall()  # it is being written
    finally:
        os.close(descriptor)


def check_size(path: str, size: int) -> None:
    if size > MAX_NOTE_BYTES:
        raise ActFailed(f"{path} is over the limit of {MAX_NOTE_BYTES >> 20} MiB for a note.")
