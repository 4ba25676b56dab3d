"""Write a study folder so that it is valid at every moment, and harms nothing that is not ours."""

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from fewfold.errors import InputError, quoted
from fewfold.ledger.disk import cannot_write, check_inside, remove, replacing
from fewfold.ledger.files import Damaged, pack, read_json, read_value, study_of
from fewfold.ledger.folder import HEADER, LEDGER, MANIFEST, MODEL, RESULT, checkpoint_name, seal
from fewfold.ledger.manifest import Manifest, read_manifest
from fewfold.ledger.records import Checkpoint, Header, Ledger

# Some cluster file systems are mounted without locks, and a study must still run there.
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)
# Windows hides these by an attribute, and Office's lock files too; macOS hides a folder's icon.
_HIDDEN = ("desktop.ini", "thumbs.db", "~$", "icon\r")


class Folder:
    """A study folder that this process holds. Writes must come one at a time."""

    def __init__(self, path: Path, manifest: Manifest):
        self.path, self._manifest = path, manifest

    def add(self, key: str, checkpoint: Checkpoint) -> None:
        self._write(checkpoint_name(key), pack(checkpoint, self._manifest.key, job=key))

    def describe(self, header: Header) -> None:
        """Write the header, or write it again with what has since become known."""
        self._write(HEADER, pack(header, self._manifest.key))

    def finish(self, ledger: Ledger, outputs: Iterable[tuple[str, str]]) -> None:
        """Write the model and the outputs, once the folder has all of the ledger's checkpoints."""
        files = {name: text.encode() for name, text in outputs}
        result = files.pop(RESULT)
        model = pack(ledger.final.delivered, self._manifest.key, result=seal(json.loads(result)))
        files |= {MODEL: model, RESULT: result}
        for name in files:
            check_inside(self.path, (self.path / name).parent)
        self._spare_strangers(files)
        # A file is listed before it is written, so that no kill can leave it looking foreign.
        names = sorted({*self._manifest.files, *files})
        self._record(replace(self._manifest, jobs=sorted(ledger.checkpoints), files=names))
        for name, contents in files.items():
            self._write(name, contents)

    def _spare_strangers(self, names: Iterable[str]) -> None:
        """Refuse to replace a user's file, whose name a later release has come to write."""
        own = self._manifest.files
        if own and (found := [n for n in names if n not in own and (self.path / n).exists()]):
            raise InputError(
                f'"{self.path}" holds {quoted(found, 3)}, which the study did not write but now '
                "would replace. Move or rename what you want to keep, and try again."
            )

    def _begin(self, header: Header, previous: Manifest | None) -> None:
        """Clear away what another study left, and say whose folder this now is."""
        if previous is not None and previous.key == self._manifest.key:
            self._manifest = previous
        else:
            _remove_other_study(self.path, previous, self._manifest.key)
            self._record(self._manifest)
        self.describe(header)

    def _record(self, manifest: Manifest) -> None:
        self._write(MANIFEST, manifest.encoded(), durable=True)
        self._manifest = manifest

    def _write(self, name: str, contents: bytes, durable: bool = False) -> None:
        """Write atomically. Only the manifest waits for the disk: the rest can be made again."""
        path, draft = self.path / name, self.path / LEDGER / ".draft"
        try:
            path.parent.mkdir(exist_ok=True)
            with replacing(path, draft, durable) as file:
                file.write(contents)
        except OSError as error:
            raise _failure(path, error) from error


@contextmanager
def open_for_writing(path: Path, header: Header, force: bool = False) -> Iterator[Folder]:
    """Hold the folder for this study. Only with `force` may it hold anything else."""
    check_folder(path, header, force)  # A folder that is refused must not even gain a lock file.
    check_inside(path, path / LEDGER)
    with ExitStack() as held:
        try:
            (path / LEDGER).mkdir(parents=True, exist_ok=True)
            held.enter_context(locked(path, path / LEDGER))
        except OSError as error:
            raise InputError(cannot_write(path, error)) from error
        folder = Folder(path, Manifest.of(header))
        folder._begin(header, check_folder(path, header, force))
        yield folder


def check_folder(path: Path, header: Header, force: bool) -> Manifest | None:
    """The folder's manifest, if it has one. Refuses a folder that this study may not use."""
    if path.exists() and not path.is_dir():
        raise InputError(f'"{path}" is a file. A study needs a folder: choose another name.')
    wanted, found = Manifest.of(header), _find_manifest(path, force)
    if force:
        return found
    if found is None:
        if (strangers := _visible_files(path)) and study_of(path / HEADER) != wanted.key:
            raise InputError(
                f'"{path}" holds files that are not part of this study: {quoted(strangers, 3)}. '
                "Choose another folder, or pass --force to write beside them, replacing any "
                "that has the name of one of the study's files."
            )
    elif found.key != wanted.key and (found.files or _checkpoint_paths(path)):
        raise InputError(
            f'"{path}" holds a different study, {found.difference(wanted)}. '
            "Choose another folder, or pass --force to replace it."
        )
    return found


def read_checkpoints(path: Path, header: Header) -> dict[str, Checkpoint]:
    """The jobs of this study that the folder holds. A torn or misplaced one counts as not done."""
    checkpoints, key = {}, Manifest.of(header).key
    for file in _checkpoint_paths(path):
        with suppress(InputError):
            checkpoints[file.stem] = read_value(file, Checkpoint, key, file.stem)
    return checkpoints


def _find_manifest(path: Path, force: bool) -> Manifest | None:
    """The folder's manifest.

    None where it is absent or damaged. Even `force` cannot tell a newer format's files.
    """
    with suppress(Damaged, NotADirectoryError, IsADirectoryError):
        manifest = read_manifest(path / MANIFEST)
        if not force:
            with suppress(Damaged):
                read_json(path / RESULT)
        return manifest
    return None


def _checkpoint_paths(path: Path) -> list[Path]:
    return sorted(set((path / LEDGER).glob("*.npz")) - {path / HEADER})


def _visible_files(path: Path) -> list[str]:
    """The folder's files, less hidden ones, such as a file manager's: those clash with none."""
    entries = {*path.glob("[!.]*"), *path.glob(f"{LEDGER}/[!.]*")}
    return sorted(
        entry.relative_to(path).as_posix()
        for entry in entries
        if not (entry == path / LEDGER and entry.is_dir())
        and not entry.name.casefold().startswith(_HIDDEN)
    )


def _remove_other_study(path: Path, previous: Manifest | None, key: str) -> None:
    names = (
        [] if previous is None else [*previous.files, *map(checkpoint_name, previous.jobs or ())]
    )
    # result.json goes first, so that a half-cleared folder never passes for a finished study.
    listed = [path / name for name in sorted(names, key=lambda name: name != RESULT)]
    stamped = [file for file in _checkpoint_paths(path) if study_of(file) not in (None, key)]
    for file in (*listed, *stamped):
        if file.parent.resolve().is_relative_to(path.resolve()) and not file.is_dir():
            try:
                remove(file)
            except OSError as error:
                raise _failure(file, error) from error


def _failure(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{cannot_write(path, error)} Then run the same command again: "
        "the jobs that were saved are kept."
    )


@contextmanager
def locked(folder: Path, home: Path) -> Iterator[None]:
    """Hold the folder by a file in `home`. The lock is the system's, and ends with its process."""
    with ExitStack() as held:
        try:
            held.enter_context(_lock(home / ".lock"))
        except Timeout:
            if _has_locks(home):
                raise InputError(
                    f'"{folder}" is in use by another fewfold process. '
                    "Wait for it to end, or choose another folder."
                ) from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
        yield


def _lock(path: Path) -> FileLock:
    return FileLock(path, 0, fallback_to_soft=False)


def _has_locks(folder: Path) -> bool:
    """Whether file locks work in this folder.

    A network share on macOS can answer "taken" to every lock, even to one on a new file.
    """
    new = folder / f".lock-{os.urandom(6).hex()}"
    try:
        with suppress(Timeout), _lock(new):
            return True
        return False
    finally:
        remove(new)
