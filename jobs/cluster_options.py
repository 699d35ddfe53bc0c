"""What the user may say about where jobs run. Imports nothing heavy: `--help` loads it."""

from dataclasses import dataclass

from canopy.option import option


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """Hadoop and EMR"""

    dry_run: bool = option(False, "with -r emr: print the cluster request and steps, and stop")
    ship_dependencies: bool = option(True, "send NumPy, SciPy and pyarrow along with the jobs")
    node_python: str | None = option(
        None, "the nodes' Python version (default: this machine's; 3.11 on EMR)", "3.N"
    )
    node_processor: str | None = option(
        None,
        "the nodes' processor (default: this machine's; the instance type's on EMR)",
        choices=("x86_64", "aarch64"),
    )
