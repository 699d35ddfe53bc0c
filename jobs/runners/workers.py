"""Run numbered tasks in worker processes, none of which outlives the driver."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from canopy.errors import CanopyError

# A forked worker starts with NumPy loaded. Only Linux forks safely.
CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@contextmanager
def run_in_workers(
    run_task: Callable[[int], None],
    tasks: int,
    workers: int,
    scratch: Path,
    while_waiting: Callable[[], None],
) -> Iterator[Iterator[int]]:
    """Gives the tasks' numbers in order, each once it is done, or raises the first failure.

    If the driver is killed, the workers remove `scratch`.
    """
    next_task = CONTEXT.Value("q", 0)
    running = {}
    try:
        for _ in range(workers):
            ours, theirs = CONTEXT.Pipe(duplex=False)
            arguments = run_task, next_task, tasks, scratch, theirs
            worker = CONTEXT.Process(target=_work, args=arguments)
            worker.start()
            running[ours] = worker
            theirs.close()
        yield _in_order(dict(running), tasks, while_waiting)
    finally:
        for pipe, worker in running.items():
            worker.kill()
            worker.join()
            pipe.close()


def _in_order(busy: dict[Any, Any], tasks: int, while_waiting: Callable[[], None]) -> Iterator[int]:
    done = set()
    for task in range(tasks):
        while task not in done:
            for pipe in wait(list(busy), timeout=0.1):
                if (finished := _report(pipe, busy[pipe])) is None:
                    del busy[pipe]
                done.add(finished)
            while_waiting()
        yield task


def _report(pipe: Any, worker: Any) -> int | None:
    """The task that a worker has finished, or None if it has run out of tasks."""
    try:
        report: int | Exception | None = pipe.recv()
    except EOFError:
        worker.join()
        raise CanopyError(
            f"a worker process died (status {worker.exitcode}): it was killed, perhaps for "
            "lack of memory. A lower --num-cores needs less"
        ) from None
    if isinstance(report, Exception):
        raise report
    return report


def _work(
    run_task: Callable[[int], None], next_task: Any, tasks: int, scratch: Path, report: Any
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_driver, args=[scratch], daemon=True).start()
    try:
        while True:
            with next_task.get_lock():
                task = next_task.value
                next_task.value += 1
            if task >= tasks:
                break
            run_task(task)
            report.send(task)
    except BrokenPipeError:
        _end_with_driver(scratch)
    except (CanopyError, OSError, MemoryError) as error:
        report.send(error)
    except Exception:
        report.send(RuntimeError(f"a task failed:\n{traceback.format_exc()}"))
    else:
        report.send(None)


def _end_with_driver(scratch: Path) -> None:
    driver = multiprocessing.parent_process()
    assert driver
    driver.join()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
