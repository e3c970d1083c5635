"""The hidden file in which a folder lists what we wrote there."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

RECORD = ".clustertrader.jsonl"


def fingerprint(path: Path) -> str:
    """SHA-256 of a file, or of the names and hashes of a folder's files."""
    if path.is_dir():
        listing = "".join(f"{p.name} {fingerprint(p)}\n" for p in sorted(path.iterdir()) if p.is_file())
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class WrittenFile(msgspec.Struct, frozen=True):
    name: str
    kind: str
    sha256: str


class WriteRecord:
    """A line for each file. Lines are only ever added, so neither a crash nor a second writer loses one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / RECORD
        self._written: set[WrittenFile] = set()
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with suppress(msgspec.DecodeError):
                self._written.add(msgspec.json.decode(line, type=WrittenFile))
        self.names = {file.name for file in self._written}

    def kinds(self, path: Path) -> set[str]:
        """What we wrote the file as. Nothing, if it has changed since."""
        if path.name not in self.names or path.is_symlink() or not path.is_file():
            return set()
        content = fingerprint(path)
        return {file.kind for file in self._written if (file.name, file.sha256) == (path.name, content)}

    def add(self, paths: Iterable[Path], kind: str) -> None:
        files = [WrittenFile(path.name, kind, fingerprint(path)) for path in paths]
        # The break comes first, in case the last line was cut short.
        lines = b"".join(b"\n" + msgspec.json.encode(file) for file in files if file not in self._written)
        with self._path.open("ab") as record:
            record.write(lines)
