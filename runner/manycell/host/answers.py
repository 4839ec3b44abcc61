"""A cache on disk for what installed programs say about themselves, such as their versions."""

import os
from contextlib import suppress
from pathlib import Path

from manycell.artifacts import magic
from manycell.host import machine
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key, stamp_file
from manycell.system.process import query_program


def probe_with_cache(program: Path, *args: str) -> str | None:
    """Return a program's output for these arguments, or None if it fails.

    The output is cached until the program's file changes.
    """
    cache_file = _find_cache_file(program, args)
    if cache_file is None:
        return query_program([program, *args])

    with suppress(OSError):
        return os.fsdecode(cache_file.read_bytes())

    output = query_program([program, *args])
    # A mere question to a program must not create the cache folder.
    if output and machine.get_cache_folder().is_dir():
        with suppress(OSError):
            write_atomic(cache_file, output)
    return output


def _find_cache_file(program: Path, args: tuple[str, ...]) -> Path | None:
    """Return the file that caches this command's output, or None if it must not be cached."""
    try:
        real_path = program.resolve()
        if not _is_cacheable(program.name, real_path):
            return None
        key = compute_key(program, stamp_file(real_path), args)
        return machine.get_cache_folder() / "index/answers" / key
    except OSError:
        return None


def _is_cacheable(name: str, real_path: Path) -> bool:
    """Return whether the file at `real_path` is the program itself, and not a launcher for it.

    A script, a link to ccache or one of Xcode's shims can start a different program from one day
    to the next without changing itself.
    """
    if machine.detect_host().os != "linux":
        return False
    # `gcc` may be a link to `x86_64-linux-gnu-gcc-12`, but not to `ccache`.
    if f"-{name}-" not in f"-{real_path.name}-":
        return False
    has_other_names = real_path.stat().st_nlink != 1
    return not has_other_names and magic.is_compiled(real_path)
