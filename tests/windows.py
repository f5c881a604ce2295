"""Windows' rules for open files, on Linux."""

import errno
import os
from contextlib import suppress
from pathlib import Path


def follow_windows(monkeypatch):
    """A file that this process has open cannot be renamed, replaced or deleted, and only a writer can flush it."""
    import fcntl

    def is_open(path):
        for link in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                if link.readlink() == Path(path).absolute():
                    return True
        return False

    def guarded(real):
        def call(*paths, **options):
            if any(map(is_open, paths)):
                raise PermissionError(errno.EACCES, "It is being used by another process", os.fspath(paths[0]))
            return real(*paths, **options)

        return call

    def fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))

    for name in ("rename", "replace", "unlink", "remove"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(os, "fsync", fsync)
