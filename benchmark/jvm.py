"""Mahout and ELKI: their jars, and the commands that run them."""

import os
import subprocess
import tempfile
import zlib
from functools import cache
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "canopy-mr"
ELKI_JAR = Path("/usr/share/java/elki.jar")  # from Debian's `elki`

_SOURCES = Path(__file__).parent / "java"
# The collector with the best throughput, and room for a million vectors.
_JAVA = ["java", "-Dfile.encoding=UTF-8", "-XX:+UseParallelGC", "-XX:MaxRAMPercentage=50"]


@cache
def mahout_jars() -> Path:
    """A folder of Mahout's and Hadoop's jars, and MahoutPeer.class. Maven fetches them once."""
    pom, peer = _SOURCES / "pom.xml", _SOURCES / "MahoutPeer.java"
    folder = CACHE / f"mahout-{zlib.crc32(pom.read_bytes() + peer.read_bytes())}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        new = tempfile.mkdtemp(dir=CACHE)
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        for command in (
            ["mvn", "-q", "-B", "-f", str(pom), f"-DoutputDirectory={new}", copy],
            ["javac", "-proc:none", "-cp", f"{new}/*", "-d", new, str(peer)],
        ):
            subprocess.run(command, stdout=2, check=True)
        Path(new, "core-site.xml").write_text("<configuration/>")  # `hadoop fs` insists on one
        os.rename(new, folder)
    return folder


def mahout(main_class: str, scratch: Path) -> list[str]:
    """Hadoop's local mode with a map thread a core, and without its long waits for a job's end."""
    return [
        *_JAVA,
        *("-cp", f"{mahout_jars()}:{mahout_jars()}/*", main_class),
        f"-Dhadoop.tmp.dir={scratch}/hadoop",
        f"-Dmapreduce.jobtracker.staging.root.dir={scratch}/staging",
        f"-Dmapreduce.local.map.tasks.maximum={os.cpu_count()}",
        "-Dmapreduce.client.completion.pollinterval=20",
        "-Dmapreduce.client.progressmonitor.pollinterval=20",
        "-Dio.file.buffer.size=65536",
    ]


def elki() -> list[str]:
    return [*_JAVA, "-cp", str(ELKI_JAR), str(_SOURCES / "ElkiPeer.java")]
