"""The plumbing under every job, so that each of them can be the algorithm and nothing else."""

import binascii
import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from mrjob.job import MRJob

from canopy.formats.blocks import Block
from canopy.sample import Sampler
from jobs.cli.failures import reported_failures
from jobs.options import add_options
from jobs.packing import pack, unpack
from jobs.runners.task import Task
from jobs.tally import Tally, tally_name


class OrderedArrayProtocol:
    """Between mappers and the reducer: a key, the value's place in the input, and the value.

    Hadoop sorts by the place, so the reducer meets the values in input order.
    """

    def __init__(self, split_number: int) -> None:
        self._places = (b"%08d%08d" % (split_number, number) for number in itertools.count())

    def write(self, key: str, value: Any) -> bytes:
        encoded = binascii.b2a_base64(pack(value), newline=False)
        return b'"%b"\t%b\t%b' % (key.encode(), next(self._places), encoded)

    def read(self, line: bytes) -> tuple[str, Any]:
        key, _, encoded = line.split(b"\t", 2)
        return key[1:-1].decode(), unpack(binascii.a2b_base64(encoded))


class LinesProtocol:
    """A job's output: each value is any number of whole lines, and keys are not written."""

    def write(self, _: None, lines: bytes) -> bytes:
        return lines.removesuffix(b"\n")

    def read(self, line: bytes) -> tuple[None, bytes]:
        return None, line.removesuffix(b"\n")


class PointsJob(MRJob):
    """A job whose mapper gets blocks of points, scaled and prepared as the policy says.

    The mapper's key is the number of the block's first row within its split.
    """

    OUTPUT_PROTOCOL = LinesProtocol
    # For running the job alone: the dataclasses of its options, and whether it takes --model.
    OPTIONS: ClassVar[Sequence[type]] = ()
    NEEDS_MODEL = False

    @classmethod
    def for_task(cls, task: Task) -> Self:
        job = cls([])
        job._attach(task)
        return job

    def _attach(self, task: Task) -> None:
        self.task = task
        self.settings = task.settings
        self.measure = task.settings.policy.distance_measure()

    def internal_protocol(self) -> OrderedArrayProtocol:
        return OrderedArrayProtocol(self.task.split_number)

    def steps(self) -> Any:
        return self._steps

    @cached_property
    def _steps(self) -> Any:
        return super().steps()  # mrjob would work them out again several times a task

    def sort_values(self) -> bool:
        return bool(self.steps()[0]["reducer"])

    def run_mapper(self, step_num: int = 0) -> None:
        self.tally = Tally()
        protocol = self.internal_protocol() if self.sort_values() else self.output_protocol()
        for key, value in self.map_pairs(self._counted_blocks(), step_num):
            self.stdout.writelines([protocol.write(key, value), b"\n"])
        self.task.leave(tally_name(self.task.split_number), self.tally.to_bytes())

    def _counted_blocks(self) -> Iterator[tuple[int, Block]]:
        settings, number, tally = self.settings, self.task.split_number, self.tally
        share = settings.sample_share(settings.splits[number])
        sampler = Sampler(share, [settings.options.seed, number]) if share else None
        for block in self.task.blocks():
            if sampler:
                sampler.add(block.points)
                tally.sample = sampler.sample
            yield tally.rows, block._replace(points=settings.policy.prepare(block.points))
            tally.rows += len(block.usable)
            tally.usable += block.points.shape[0]
            tally.malformed += block.malformed

    # As a program: a task that Hadoop started, or a person running the job alone.

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--settings", help="for tasks: the file that the driver wrote")
        if self.NEEDS_MODEL:
            self.arg_parser.add_argument("--model", metavar="DIR", help="an earlier result")
        add_options(self.arg_parser, self.OPTIONS)

    @classmethod
    def run(cls) -> None:
        with reported_failures():
            cls().execute()

    def execute(self) -> None:
        if self.is_task():
            from jobs.runners.streaming import StreamingTask

            self._attach(StreamingTask(self))
        super().execute()

    def make_runner(self) -> Any:
        from jobs.runners.alone import runner_for

        return runner_for(self)

    def run_alone(self, pipeline: Any, output: Any) -> None:
        """Put this job's result in `output`, a StagedOutput, after whatever it needs first."""
        raise NotImplementedError
