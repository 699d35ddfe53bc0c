"""Cut the input into mappers' shares as Hadoop does, whatever the runner."""

from collections.abc import Iterator, Sequence

from canopy.formats.blocks import InputFile, Layout, Split
from canopy.formats.reading import splittable

MIB = 2**20
SLACK = 1.1  # a file's last split may be this much longer than the others


def default_split_size(files: Sequence[InputFile]) -> int:
    """An eighth of the input: enough tasks for a laptop, and few centroids for the reducer."""
    eighth = -(-sum(file.size for file in files) // 8)
    return min(max(eighth, 8 * MIB), 128 * MIB)


def plan_splits(files: Sequence[InputFile], layout: Layout, split_size: int) -> Iterator[Split]:
    for file in files:
        start = 0
        while splittable(file.name, layout) and (file.size - start) / split_size > SLACK:
            yield Split(file.name, start, split_size, file.size)
            start += split_size
        yield Split(file.name, start, file.size - start, file.size)
