"""-r emr from end to end: moto takes the steps, and Hadoop Streaming runs them on moto's S3."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.aws import KEY_ID, REGION, SECRET, mocked_aws
from tests.cluster.runs import CONF, INSTALLED_PYTHON, comparable, finish, start, table
from tests.commands import blobs, canopy

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("in_tmp_path", "hdfs")]

THRESHOLDS = ["--t1", 4, "--t2", 2]


@pytest.fixture
def aws():
    with mocked_aws() as aws:
        yield aws


def run_on_emr(aws, *arguments, status=0):
    where = ["-r", "emr", "-c", CONF / "emr.yaml", "--cloud-tmp-dir", f"{aws.home}/tmp"]
    process = start(*arguments, *where, "--check-cluster-every", 0.2)
    while process.poll() is None:
        if step := aws.waiting_step():
            run_step(aws, step)
        time.sleep(0.05)
    return finish(process, status)


def run_step(aws, step):
    assert (step.jar, step.args[0]) == ("command-runner.jar", "hadoop-streaming")
    assert sum(map(len, step.args)) < 10_240
    assert SECRET not in "".join(step.args)
    # What EMR's own configuration and the instance profile provide.
    cluster = {
        "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3a.endpoint": aws.endpoint,
        "fs.s3a.endpoint.region": REGION,
        "fs.s3a.path.style.access": "true",
        "fs.s3a.input.stream.type": "classic",
        "fs.s3a.access.key": KEY_ID,
        "fs.s3a.secret.key": SECRET,
    }
    jar = Path(os.environ["HADOOP_HOME"], "hadoop-streaming.jar")
    properties = [f"-D{name}={value}" for name, value in cluster.items()]
    done = subprocess.run(["hadoop", "jar", jar, *properties, *step.args[1:]])
    step.state = "FAILED" if done.returncode else "COMPLETED"


def test_the_whole_pipeline_on_one_cluster(aws, bare_python):
    Path("data").mkdir()
    Path("data/it's 10:00.csv").write_text(table(blobs(300)))
    Path("data/plain rows.csv").write_text(table(blobs(600)[300:]))
    aws.storage.upload(Path("data"), f"{aws.home}/data")
    options = ["--kmeans", "--max-iterations", 1]
    canopy("run", "data", *options, "-o", "local")

    nodes = ["--python-bin", shlex.quote(str(bare_python))]
    nodes += ["--node-python", "{}.{}".format(*sys.version_info)]
    nodes += ["--node-processor", os.uname().machine]
    run_on_emr(aws, "run", f"{aws.home}/data", *options, "-o", f"{aws.home}/my out", *nodes)

    aws.storage.download(f"{aws.home}/my out", Path("emr"))
    assert comparable("emr") == comparable("local")
    (cluster,) = aws.clusters()
    jobs = ["survey", "canopy", "kmeans", "classification"]
    assert [step.name for step in cluster.steps] == [f"canopy {job}_job" for job in jobs]
    assert cluster.state == "TERMINATED"
    assert {key.partition("/")[0] for key in aws.objects() if key[-1] != "/"} == {"data", "my out"}


def test_binary_input_from_this_machine_on_the_users_cluster(aws):
    np.save("rows.npy", blobs(300))
    canopy("run", "rows.npy", *THRESHOLDS, "-o", "local")
    theirs = ["--cluster-id", aws.start_cluster(), *INSTALLED_PYTHON]
    run_on_emr(aws, "run", "rows.npy", *THRESHOLDS, "-o", f"{aws.home}/at 10:00", *theirs)

    aws.storage.download(f"{aws.home}/at 10:00", Path("emr"))
    assert comparable("emr") == comparable("local")
    assert [cluster.state for cluster in aws.clusters()] == ["RUNNING"]


def test_a_bad_row_comes_home_and_ends_the_cluster(aws):
    Path("rows.csv").write_text(table(blobs(300)) + "p,1,2\n")
    arguments = ["run", "rows.csv", *THRESHOLDS, "-o", f"{aws.home}/out", *INSTALLED_PYTHON]
    printed = run_on_emr(aws, *arguments, "-D", "mapreduce.map.maxattempts=1", status=1)

    assert "canopy: rows.csv, line 302: " in printed
    assert [cluster.state for cluster in aws.clusters()] == ["TERMINATED"]
    assert not [key for key in aws.objects() if key[-1] != "/"]
