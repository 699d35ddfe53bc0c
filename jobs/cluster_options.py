"""What the user may say about where jobs run. Imports nothing heavy: `--help` loads it."""

from dataclasses import dataclass

from canopy.option import option


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """Hadoop and EMR"""

    dry_run: bool = option(False, "with -r emr: print the cluster request and steps, and stop")
