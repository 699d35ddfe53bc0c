"""What Hadoop and EMR share: one scratch folder on the cluster, and a Streaming step a job."""

import json
import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from canopy.errors import CanopyError, UsageError
from canopy.formats.blocks import InputFile
from canopy.formats.cluster_files import write_model
from canopy.formats.reading import streamable
from canopy.model import Model
from jobs.runners import shipping
from jobs.runners.failed_job import JobFailed
from jobs.runners.hdfs import without_host
from jobs.runners.placement import Placement, streaming_inputs
from jobs.runners.site import Site
from jobs.runners.steps import SETTINGS, step_options
from jobs.runners.storage import LocalStorage, is_uri
from jobs.runners.streaming import LAUNCHER, PLACEMENT, SIDE_FILES, separate_side_files
from jobs.settings import Settings

# As task.sh knows them.
_CODE = "canopy-code.zip"
_DEPENDENCIES = "canopy-dependencies"


class ClusterSite(Site):
    _given: Sequence[str] = ()
    _placement: Placement | None = None

    @abstractmethod
    def new_runner(self, **options: Any) -> Any:
        """An mrjob runner with the user's options, and these on top."""

    @abstractmethod
    def scratch_parent(self) -> str:
        """The URI of the folder for temporary files."""

    @abstractmethod
    def execute(self, runner: Any) -> None:
        """Run the runner's step to its end. If interrupted, stop it."""

    def default_nodes(self) -> shipping.Nodes:
        return shipping.Nodes.like_this_machine()

    def place_remote(self, uri: str, spare: str) -> str:
        """Where tasks will read an input file: where it is, or a copy that this puts at `spare`."""
        return uri

    @cached_property
    def runner(self) -> Any:
        """For what is not one job's: mrjob's options, once combined, and its connections."""
        return self.new_runner()

    @cached_property
    def remote(self) -> str:
        """This pipeline's scratch folder on the cluster's storage."""
        return f"{self.scratch_parent().rstrip('/')}/canopy-{os.urandom(6).hex()}"

    @cached_property
    def nodes(self) -> shipping.Nodes:
        named = re.search(r"python(3\.\d\d)\b", self._python_bin())
        default = self.default_nodes()
        python = self.options.node_python or (named[1] if named else default.python)
        if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", python):
            raise UsageError(f"the nodes' Python is given as {python}, but must be 3.11 or newer")
        return shipping.Nodes(python, self.options.node_processor or default.processor)

    def input_files(self, paths: Sequence[str], stdin: BinaryIO | None = None) -> list[InputFile]:
        self._given = [path for path in paths if is_uri(path)]
        return super().input_files(paths, stdin)

    def run(
        self,
        job_class: Any,
        settings: Settings,
        *,
        model: Model | None = None,
        keep_in: str | None = None,
    ) -> Path:
        self._placement = self._placement or self._upload(settings)
        files = self.new_folder()
        (files / SETTINGS).write_text(settings.to_json())
        (files / PLACEMENT).write_text(json.dumps(self._placement._asdict()))
        if model:
            write_model(model, files)

        # S3 allows a colon in a name, and Hadoop doesn't.
        direct = keep_in and is_uri(keep_in) and ":" not in without_host(keep_in)
        output = keep_in if keep_in and direct else f"{self.remote}/{files.name}"
        runner = self.job_runner(
            job_class,
            sorted(files.iterdir()),
            self._placement,
            settings.split_size,
            output,
            bool(keep_in),
        )
        try:
            self.execute(runner)
        except JobFailed as failure:
            errors = Path(self.local_path(f"{self.remote}/errors"))
            raise failure.explained(errors, [split.name for split in settings.splits]) from None
        return self._collect(output, keep_in)

    def job_runner(
        self,
        job_class: Any,
        files: Sequence[Path],
        placement: Placement,
        split_size: int,
        output: str,
        output_stays: bool,
    ) -> Any:
        options = step_options(job_class, placement, split_size, output, output_stays)
        options["steps"][0]["jobconf"] |= {
            "canopy.errors": f"{self.remote}/errors",
            "canopy.python": self.nodes.python,
            "canopy.processor": self.nodes.processor,
            "canopy.python.bin": self._python_bin() or None,
        }
        runner = self.new_runner(**options)
        for file in [Path(__file__).with_name(LAUNCHER), *files]:
            runner.ship("file", str(file), file.name)
        runner.ship("file", f"{self.remote}/{_CODE}", _CODE)
        if self.options.ship_dependencies:
            runner.ship("archive", f"{self.remote}/{_DEPENDENCIES}.tar.gz", _DEPENDENCIES)
        return runner

    def _python_bin(self) -> str:
        options = self.runner._opts
        return shlex.join(options["task_python_bin"] or options["python_bin"] or [])

    def _upload(self, settings: Settings) -> Placement:
        """Send all that the jobs share, in one go."""
        folder = self.new_folder()
        (folder / "errors").mkdir()
        (folder / "errors" / "none").touch()  # S3 has no empty folders
        shipping.pack_code(folder / _CODE)
        if self.options.ship_dependencies:
            archive = shipping.dependency_archive(self.nodes)
            if not archive.exists():
                self.progress.note("Packing NumPy, SciPy and pyarrow for the nodes, just this once")
                shipping.pack_dependencies(self.nodes, archive)
            (folder / f"{_DEPENDENCIES}.tar.gz").symlink_to(archive)

        self.progress.advance(0, "uploading")
        self.exit_stack.callback(self._remove_scratch)
        placement = self._place_input(settings, folder)
        self.storage(self.remote).upload(folder, self.remote)
        return placement

    def _place_input(self, settings: Settings, folder: Path) -> Placement:
        (folder / "input").mkdir()
        files, uris = [], []
        for number, (name, start, *_) in enumerate(settings.splits):
            if start == 0:
                copy = f"input/{number:06d}{'.gz' * name.endswith('.gz')}"
                if is_uri(name):
                    files.append(self.place_remote(name, f"{self.remote}/{copy}"))
                else:
                    (folder / copy).symlink_to(os.path.abspath(self.local_path(name)))
                    files.append(f"{self.remote}/{copy}")
            uris.append(files[-1])

        if all(streamable(split.name, settings.layout) for split in settings.splits) and (
            inputs := streaming_inputs(files, self._given, f"{self.remote}/input")
        ):
            return Placement(uris, inputs, streamed=True)
        (folder / "splits").write_text("".join(f"{number}\n" for number in range(len(uris))))
        return Placement(uris, [f"{self.remote}/splits"], streamed=False)

    def _collect(self, output: str, keep_in: str | None) -> Path:
        storage, results = self.storage(output), self.new_folder() / "results"
        if not keep_in:
            storage.download(output, results)
            separate_side_files(results)
        elif is_uri(keep_in):
            storage.download(f"{output}/{SIDE_FILES}", results)
            storage.remove(f"{output}/{SIDE_FILES}")
            if output != keep_in:
                storage.move(output, keep_in)
        else:
            # Beside its place, so that the parts are renamed into it and not copied again.
            parts = Path(keep_in, "_download")
            storage.download(output, parts)
            LocalStorage().upload(parts / SIDE_FILES, str(results))
            for part in parts.glob("part-*"):
                part.rename(Path(keep_in, part.name))
            LocalStorage().remove(str(parts))
        return results

    def _remove_scratch(self) -> None:
        try:
            self.storage(self.remote).remove(self.remote)
        except (CanopyError, OSError) as error:
            self.progress.note(f"Could not remove the temporary folder {self.remote}: {error}")
