"""`make_runner()` for a job that is run alone: mrjob's runner outside, our driver inside."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from canopy.errors import UsageError
from jobs.driver import open_pipeline
from jobs.options import options_from
from jobs.output import staged_output
from jobs.runners.arguments import runner_options_from
from jobs.runners.site import site_class


def runner_for(job: Any) -> Any:
    alias = job.options.runner or "inline"
    site_class(alias)
    if job.NEEDS_MODEL and not job.options.model:
        raise UsageError("--model is required: the folder that holds the clusters")
    runner_class = type("Runner", (ThroughDriver, job._runner_class()), {"job": job})
    return runner_class(**job._runner_kwargs())


class ThroughDriver:
    job: Any
    alias: str
    fs: Any
    _get_local_tmp_dir: Any

    def run(self) -> None:
        arguments = self.job.options
        inputs, model = arguments.args or ["-"], getattr(arguments, "model", None)
        target = arguments.output_dir or os.path.join(self._get_local_tmp_dir(), "output")
        with (
            open_pipeline(
                inputs,
                options_from(arguments),
                model=model,
                runner=self.alias,
                runner_options=runner_options_from(arguments),
                standard_input=self.job.stdin,
            ) as pipeline,
            staged_output(pipeline.site, target, [*inputs, model]) as output,
        ):
            self.job.run_alone(pipeline, output)
        self._output_dir, self._ran_job = target, True
        self._storage = pipeline.site.storage(target)
        self._counters = [{"canopy": {"rows": pipeline.census.rows}}]

    def counters(self) -> list[dict[str, dict[str, int]]]:
        return self._counters

    def cat_output(self) -> Iterator[bytes]:
        for file in sorted(self._storage.files(self._output_dir) or []):
            if os.path.basename(file.path).startswith("part-"):
                with self._storage.open(file.path) as part:
                    yield from iter(partial(part.read, 2**20), b"")

    def cleanup(self, mode: Any = None) -> None:
        """The driver has cleaned up all else, whether or not the job failed."""
        self._cleanup_local_tmp()  # type: ignore[attr-defined]
