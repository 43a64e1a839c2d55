"""New contents for files, put in place all or none, even if the process is killed meanwhile.

A draft has no name where the system allows that. Whatever needs a name before it is in place lies
in a hidden folder beside its target, which is removed once it is empty. Of several targets, the old
files are all moved there before the first new one appears, so no program ever finds a mixture. A
journal lets the next save or read in that folder bring them back.
"""

import contextlib
import errno
import json
import os
import secrets
import shutil
import stat
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import IO

if sys.platform != "win32":
    import fcntl

_UNNAMED = getattr(os, "O_TMPFILE", 0)
_USER = os.getuid() if hasattr(os, "getuid") else 0
_ABANDONED_AFTER_SECONDS = 24 * 3600  # where there are no locks to tell the living from the dead
_held: set[tuple[int, int, str]] = set()  # by process and thread, since a signal handler may save


class Draft:
    """An open file that is to take the place of `path`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.target = os.path.realpath(path)  # a link keeps pointing at the new contents
        self.folder = os.path.dirname(self.target)
        self.name = os.path.join(_hideout(self.folder), f"{secrets.token_hex(6)}.new")
        self.is_named = False
        try:
            self.file: IO[bytes] = open(os.open(self.folder, _UNNAMED | os.O_RDWR, 0o666), "w+b")  # noqa: SIM115
        except OSError:
            with _working_in(self.folder):
                self.file, self.is_named = open(self.name, "x+b"), True  # noqa: SIM115
                _lock(self.file, wait=True)

    def finish(self) -> None:
        """Bring the contents to the disk, which is where a lack of room may first show."""
        self.file.flush()
        os.fsync(self.file.fileno())

    def close(self) -> None:
        """Drop the contents, unless they were put in place."""
        with contextlib.suppress(OSError):
            self.file.close()
        if self.is_named:
            with contextlib.suppress(OSError):
                os.unlink(self.name)
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(self.name))

    def _take_name(self) -> None:
        if not self.is_named:
            self.is_named, number = True, self.file.fileno()
            try:  # any src_dir_fd makes Python call linkat, which can follow the link
                os.link(f"/proc/self/fd/{number}", self.name, src_dir_fd=number)
            except OSError:
                self.file.seek(0)
                with open(self.name, "xb") as copy:
                    shutil.copyfileobj(self.file, copy)
                    copy.flush()
                    os.fsync(copy.fileno())
        self.file.close()
        with contextlib.suppress(FileNotFoundError):
            os.chmod(self.name, stat.S_IMODE(os.stat(self.target).st_mode))


def put_in_place(drafts: Sequence[Draft]) -> None:
    """Replace each target by its last finished draft. After an error, all are as they were."""
    drafts = list({draft.target: draft for draft in drafts}.values())
    with contextlib.ExitStack() as stack:
        for folder in sorted({draft.folder for draft in drafts}):
            stack.enter_context(_working_in(folder))
        for draft in drafts:
            draft._take_name()
        if len(drafts) > 1:
            for folder in {draft.folder for draft in drafts}:
                journal = os.path.join(_hideout(folder), f"{secrets.token_hex(6)}.journal")
                stack.callback(_conclude, journal)
                _write_journal(journal, [d for d in drafts if d.folder == folder], drafts[-1])
            for draft in drafts:
                if os.path.isfile(draft.target):
                    os.replace(draft.target, f"{draft.name}.old")
        for draft in drafts:
            os.replace(draft.name, draft.target)


def recover(path: str) -> None:
    """Undo any save that was killed half way in the folder of `path`, if the system allows it."""
    folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
    if os.access(_hideout(folder), os.F_OK):
        with contextlib.suppress(OSError), _working_in(os.path.realpath(folder)):
            pass


def _hideout(folder: str) -> str:
    return os.path.join(folder, f".nbnet-saving-{_USER}")


def _stamp(path: str) -> list[int] | None:
    """What tells a file from another of its name, and lasts through a rename."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _write_journal(path: str, drafts: Sequence[Draft], last: Draft) -> None:
    moves = [[os.path.basename(d.name), os.path.basename(d.target), _stamp(d.name)] for d in drafts]
    with open(path, "x") as file:
        json.dump([moves, last.target, _stamp(last.name)], file)
        file.flush()
        os.fsync(file.fileno())


def _conclude(journal: str) -> None:
    """Keep a save whose last file is in place, and undo any other."""
    hideout = os.path.dirname(journal)
    try:
        with open(journal) as file:
            moves, last, last_stamp = json.load(file)
    except (FileNotFoundError, ValueError):  # nothing is moved before the journal is whole
        moves, last, last_stamp = [], "", None
    olds = {  # base names only: a journal in a stranger's archive must not reach other folders
        os.path.join(hideout, os.path.basename(f"{name}.old")): (
            os.path.join(os.path.dirname(hideout), os.path.basename(target)),
            stamp,
        )
        for name, target, stamp in moves
    }
    if _stamp(last) != last_stamp:
        for target, stamp in olds.values():
            if _stamp(target) == stamp:  # and not a file that somebody has put there since
                os.unlink(target)
        for old, (target, _) in olds.items():
            if os.path.exists(old) and not os.path.exists(target):
                os.replace(old, target)
    for path in (journal, *olds):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def _lock(file: IO[bytes], wait: bool) -> bool:
    """Whether this now has the lock, which ends with the process. Some file systems have none."""
    if sys.platform == "win32":
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _working_in(folder: str) -> Iterator[None]:
    """Have the folder's hideout to oneself, cleared of what dead processes left."""
    hideout = _hideout(folder)
    key = (os.getpid(), threading.get_ident(), hideout)
    if key in _held:
        yield
        return
    lock, has_locks = _enter(hideout)
    try:
        _held.add(key)
        _clear(hideout, has_locks)
        yield
    finally:
        try:
            with contextlib.suppress(OSError):
                os.unlink(lock.name)
        finally:  # even after Ctrl-C, or the next save would wait for ever
            if sys.platform != "win32" and has_locks:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a forked child would keep it otherwise
            lock.close()
            _held.discard(key)
        with contextlib.suppress(OSError):
            os.rmdir(hideout)


def _enter(hideout: str) -> tuple[IO[bytes], bool]:
    """The hideout's lock file, and whether it could be locked."""
    while True:  # whoever leaves removes both the lock file and the hideout
        with contextlib.suppress(FileExistsError):
            os.mkdir(hideout)
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as stack:
            status = os.lstat(hideout)
            is_public = os.stat(os.path.dirname(hideout)).st_mode & stat.S_ISVTX
            if not stat.S_ISDIR(status.st_mode) or (is_public and _USER and status.st_uid != _USER):
                raise OSError(errno.EEXIST, f"{hideout} is in the way, so remove it")
            lock = stack.enter_context(open(os.path.join(hideout, "lock"), "ab"))
            has_locks = _lock(lock, wait=True)
            if not has_locks or os.path.samestat(os.fstat(lock.fileno()), os.stat(lock.name)):
                stack.pop_all()
                return lock, has_locks


def _clear(hideout: str, has_locks: bool) -> None:
    paths = [os.path.join(hideout, name) for name in os.listdir(hideout) if name != "lock"]
    if paths and not has_locks and not all(map(_is_stale, paths)):
        return
    for path in paths:
        if path.endswith(".journal"):
            _conclude(path)
    for path in paths:
        with contextlib.suppress(OSError):
            if has_locks and path.endswith(".new"):
                with open(path, "r+b") as draft:
                    if not _lock(draft, wait=False):  # still being written
                        continue
            os.unlink(path)


def _is_stale(path: str) -> bool:
    try:
        return time.time() - os.stat(path).st_ctime > _ABANDONED_AFTER_SECONDS
    except FileNotFoundError:
        return False
