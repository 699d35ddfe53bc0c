"""End a program that fails with one clear line and a status, not a traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from canopy.errors import CanopyError
from canopy.terminal_text import printable

INTERRUPTED = 130


@contextmanager
def reported_failures() -> Iterator[None]:
    # As after Ctrl-C: temporary files are removed, and a cluster that we started is ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # nohup ignores it
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        yield
        sys.stdout.flush()
    except CanopyError as error:
        _fail(str(error), error.exit_status)
    except BrokenPipeError:  # as in `canopy dump OUT | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        _fail("out of memory", 1)
    except KeyboardInterrupt:
        _fail("interrupted", INTERRUPTED)


def _fail(message: str, status: int) -> NoReturn:
    print(f"canopy: {printable(message)}", file=sys.stderr)
    sys.exit(status)
