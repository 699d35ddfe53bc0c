"""The archives that turn a node's bare Python into one that can run our jobs."""

import compileall
import importlib.util
import os
import platform
import py_compile
import re
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from canopy.errors import CanopyError

_PURE_PYTHON = ("canopy", "jobs", "mrjob", "threadpoolctl")
_COMPILED = ("numpy", "pyarrow", "scipy")
_GLIBC_MINORS = range(17, 29)  # up to that of Red Hat 8 and Debian 10
_UNUSED = re.compile(r"/(tests|include)$|flight")


class Nodes(NamedTuple):
    """What compiled packages have to match."""

    python: str  # as in "3.11"
    processor: str

    @classmethod
    def like_this_machine(cls) -> "Nodes":
        arm = platform.machine().lower() in ("aarch64", "arm64")
        return cls("{}.{}".format(*sys.version_info), "aarch64" if arm else "x86_64")


def pack_code(archive: Path) -> None:
    """Our packages as they are installed here, and the pure Python that they import."""
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as tar:
        for name in _PURE_PYTHON:
            spec = importlib.util.find_spec(name)
            assert spec and spec.origin  # noqa: PT018
            source = Path(spec.origin)
            source = source.parent if spec.submodule_search_locations else source
            tar.add(source, source.name, filter=_wanted)


def dependency_archive(nodes: Nodes) -> Path:
    """Where the archive for these nodes is kept between runs, whether it is built yet or not."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "canopy-mr"
    versions = "-".join(name + version(name) for name in _COMPILED)
    return cache / f"python{nodes.python}-{nodes.processor}-{versions}.tar.gz"


def pack_dependencies(nodes: Nodes, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as work:
        packages, packed = Path(work, "packages"), Path(work, "packed")
        _install(nodes, packages)
        if nodes.python == Nodes.like_this_machine().python:
            # Tasks can't write beside the source, so each would compile all that it imports.
            unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
            skipped = re.compile(re.escape(str(packages)) + ".*/tests/")
            compileall.compile_dir(packages, quiet=2, rx=skipped, invalidation_mode=unchecked)
        with tarfile.open(packed, "w:gz", compresslevel=1) as tar:
            tar.add(packages, ".", filter=_wanted)
        packed.replace(archive)


def _install(nodes: Nodes, folder: Path) -> None:
    systems = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in _GLIBC_MINORS)]
    pip = subprocess.run(
        [
            *(sys.executable, "-m", "pip", "install", "--quiet", "--no-input", "--no-compile"),
            *("--only-binary=:all:", f"--target={folder}", f"--python-version={nodes.python}"),
            *(f"--platform={system}_{nodes.processor}" for system in systems),
            # This machine's versions, unless the nodes' Python is too old for them.
            *(f"{name}<={version(name)}" for name in _COMPILED),
        ],
        capture_output=True,
        text=True,
    )
    if pip.returncode:
        raise CanopyError(
            f"pip could not fetch NumPy, SciPy and pyarrow for Python {nodes.python} on"
            f" {nodes.processor}. If the nodes have them, give --no-ship-dependencies.\n"
            + pip.stderr.strip()
        )


def _wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if _UNUSED.search(member.name):
        return None
    # Hadoop unpacks as one user and may run tasks as another.
    member.mode = 0o755
    return member
