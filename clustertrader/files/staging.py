"""Outputs are drafted in a scratch folder, and take the place only of what we wrote and nobody has changed."""

import filecmp
import os
import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clustertrader.errors import InputError, some
from clustertrader.files.record import WriteRecord
from clustertrader.files.unrecorded import earlier_results, is_earlier_file

RESULTS = "results"
RUN_FILE = "run.toml"


def check_output_folder(folder: Path, inputs: Iterable[Path] = (), names: Iterable[str] = ()) -> None:
    """Refuse a folder that cannot take outputs, before any long work. `names` are files that are sure to be written."""
    inputs = list(inputs)
    with _writing_to(folder):
        existing = _nearest(folder)
        if not existing.is_dir():
            raise InputError(f"Cannot write to {folder}: {existing} is a file, not a folder.")
        if _is_input(folder, inputs):
            raise InputError(f"{folder} is the folder of input prices. Choose another place for the output.")
        # An input may come out of the run unchanged, which cannot be known yet.
        if taken := [folder / name for name in names if _is_taken(folder / name)]:
            ours = _our_files(folder)
            _refuse([path for path in taken if path not in ours and not _is_input(path, inputs)], RESULTS)


@contextmanager
def staged_output(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch folder. If the block succeeds, its files take the place of the earlier results in `folder`.

    All the earlier results go, whichever command wrote them. `inputs` and the user's files stay, and if one of them
    is in the way, nothing changes.
    """
    inputs = list(inputs)
    with _scratch(folder, inputs) as stage:
        yield stage
        ours = _our_files(folder)
        drafts = {folder / draft.name: draft for draft in sorted(stage.iterdir())}
        drafts = {path: draft for path, draft in drafts.items() if path in ours or not _is_same(path, draft)}
        for path, draft in drafts.items():
            if not (path in ours and _repeats(path, draft)):
                _refuse_input(path, inputs)
        _refuse([path for path in drafts if _is_taken(path) and path not in ours], RESULTS)
        outdated = {path for path, kinds in ours.items() if RESULTS in kinds and not _is_input(path, inputs)}
        folder.mkdir(parents=True, exist_ok=True)
        # Both runs are recorded first, so that whichever a crash leaves is known.
        WriteRecord(folder).add([*sorted(outdated), *drafts.values()], RESULTS)
        _swap(outdated | {path for path in drafts if path.exists()}, drafts, Path(tempfile.mkdtemp(dir=stage)))


def check_output_file(path: Path, kind: str, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that `output_file` would refuse, before any long work."""
    inputs = list(inputs)
    check_output_folder(path.parent, inputs)
    with _writing_to(path):
        _check_file(_followed(path), kind, inputs, None)


@contextmanager
def output_file(path: Path, kind: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path, whose file becomes `path` if the block succeeds.

    Only a file that we wrote as the same `kind`, such as "weights", is replaced::

        with output_file(Path("today.csv"), "weights", market.input_paths) as draft:
            write_csv(table, draft)
    """
    inputs, path = list(inputs), _followed(path)
    with _scratch(path.parent, inputs) as stage:
        draft = stage / (path.name or kind)
        yield draft
        if not _is_same(path, draft):
            _check_file(path, kind, inputs, draft)
            path.parent.mkdir(parents=True, exist_ok=True)
            WriteRecord(path.parent).add([draft], kind)
            draft.replace(path)


@contextmanager
def atomic_output(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files each move into `folder` in one step, over whatever has their name.

    It is for stores that know which files are theirs, such as a sweep's saved runs.
    """
    with _scratch(folder, []) as stage:
        yield stage
        folder.mkdir(parents=True, exist_ok=True)
        for draft in list(stage.iterdir()):
            draft.replace(folder / draft.name)


@contextmanager
def _writing_to(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {place}: {error.strerror or error}.") from error


@contextmanager
def _scratch(folder: Path, inputs: list[Path]) -> Iterator[Path]:
    check_output_folder(folder, inputs)
    # Scratch space must share a file system with the target for the moves to be atomic.
    with _writing_to(folder), tempfile.TemporaryDirectory(prefix=".clustertrader-", dir=_nearest(folder)) as scratch:
        yield Path(scratch)


def _swap(old: set[Path], drafts: dict[Path, Path], aside: Path) -> None:
    """The old files leave before a new one comes, so not even a kill mixes them. An error brings them back."""
    moves = [*((path, aside / path.name) for path in old), *((draft, path) for path, draft in drafts.items())]
    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            source.replace(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


def _our_files(folder: Path) -> dict[Path, set[str]]:
    """The files that are as we wrote them, and what we wrote each as."""
    record = WriteRecord(folder)
    recorded = {path: kinds for path in folder.glob("*") if (kinds := record.kinds(path))}
    return recorded | {folder / name: {RESULTS} for name in earlier_results(folder, record.names)}


def _check_file(path: Path, kind: str, inputs: list[Path], draft: Path | None) -> None:
    _refuse_input(path, inputs)
    if _is_taken(path):
        record = WriteRecord(path.parent)
        kinds = record.kinds(path)
        edited = path.name in record.names and not kinds
        if kind not in kinds and (edited or not path.is_file() or not is_earlier_file(path, kind, draft)):
            _refuse([path], kind)


def _refuse(paths: list[Path], kind: str) -> None:
    for path in filter(Path.is_dir, paths):
        raise InputError(f"Cannot write {path}: a folder has that name.")
    if paths:
        raise InputError(
            f"{some([str(path) for path in paths])} would be overwritten, and clustertrader replaces only {kind} "
            "files that it wrote and nobody has changed. Write somewhere else, or move what is in the way."
        )


def _refuse_input(path: Path, inputs: list[Path]) -> None:
    if _is_input(path, inputs):
        raise InputError(f"{path} is an input and would be overwritten. Write somewhere else.")


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _followed(path: Path) -> Path:
    """A link is the user's, so we write where it points."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _is_taken(path: Path) -> bool:
    """Whether something would be lost. An empty file only holds the name."""
    return path.is_symlink() or (path.exists() and not (path.is_file() and path.stat().st_size == 0))


def _is_same(path: Path, draft: Path) -> bool:
    return path.is_file() and filecmp.cmp(path, draft, shallow=False)


def _repeats(path: Path, draft: Path) -> bool:
    """A run repeated from its run.toml writes that file anew, with today's versions, hashes and added settings."""
    if path.name != RUN_FILE:
        return _is_same(path, draft)
    old, new = (tomllib.loads(file.read_text("utf-8")).get("settings", {}) for file in (path, draft))
    return all(old[key] == new[key] for key in old.keys() & new.keys())


def _is_input(path: Path, inputs: list[Path]) -> bool:
    return path.exists() and any(given.exists() and path.samefile(given) for given in inputs)
