"""Supply the three names that mrjob 0.7.4 takes from modules that Python has since dropped."""

import logging
import re
import shlex
import shutil
import sys
from types import ModuleType
from typing import Any


def _loose_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


_STAND_INS: dict[str, dict[str, Any]] = {
    "pipes": {"quote": shlex.quote},
    "distutils": {},
    "distutils.spawn": {"find_executable": lambda name, path=None: shutil.which(name, path=path)},
    "distutils.version": {"LooseVersion": _loose_version},
}


def import_mrjob() -> None:
    """The stand-ins are there only while mrjob loads: other code may want the real modules."""
    logging.getLogger("mrjob").addHandler(logging.NullHandler())  # or it warns of having no conf
    hidden = {name: sys.modules.get(name) for name in _STAND_INS}
    for name, contents in _STAND_INS.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(contents)
    try:
        import mrjob.job  # noqa: F401
    finally:
        for name, module in hidden.items():
            if name != "pipes":  # runners that load later want it too
                del sys.modules[name]
            if module:
                sys.modules[name] = module
