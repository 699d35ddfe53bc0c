"""All that a task needs to know, in one frozen object."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property

from canopy.formats.blocks import Layout, Split
from canopy.formats.cluster_files import policy_as_json, policy_from_json
from canopy.model import Policy
from jobs.options import Options


@dataclass(frozen=True, kw_only=True)
class Settings:
    options: Options
    policy: Policy
    layout: Layout
    splits: list[Split]  # in input order
    split_size: int
    first_rows: list[int] | None = None  # of each split, once a job has counted them
    sample_size: int = 0  # how many points this job should sample from the whole input
    will_reread: bool = False  # whether another job will read the same input

    def sample_share(self, split: Split) -> int:
        """Enough that a split seldom holds more of the whole sample, even when compressed."""
        share = math.ceil(3 * self.sample_size * split.length / self._input_bytes) + 8
        # A small input is its own sample, however its rows are spread.
        return self.sample_size if self._input_bytes < 2**23 else min(share, self.sample_size)

    @cached_property
    def _input_bytes(self) -> int:
        return sum(split.length for split in self.splits)

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"policy": policy_as_json(self.policy)})

    @staticmethod
    def from_json(text: str) -> "Settings":
        stored = json.loads(text)
        stored["options"] = Options(**stored["options"])
        stored["policy"] = policy_from_json(stored["policy"])
        stored["layout"] = Layout(**stored["layout"])
        stored["splits"] = [Split(*split) for split in stored["splits"]]
        return Settings(**stored)
