"""-r emr and S3, as far as moto alone can show. tests/cluster runs the steps."""

import json
import signal
from pathlib import Path

import pytest

from jobs.runners.storage import StoredFile
from tests.aws import REGION, SECRET, mocked_aws
from tests.cluster.runs import CONF, comparable, finish, start, table, wait_for
from tests.commands import blobs, canopy, canopy_here

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RUN = ["run", "rows.csv", "--t1", 4, "--t2", 2, "--no-ship-dependencies"]
EMR = ["-r", "emr", "--no-conf", "--check-cluster-every", 0.05]


@pytest.fixture
def aws(in_tmp_path):
    Path("rows.csv").write_text(table(blobs(50)))
    with mocked_aws() as aws:
        yield aws


def start_job(aws, *arguments):
    process = start(*RUN, *EMR, "-o", f"{aws.home}/out", "--cloud-tmp-dir", aws.home, *arguments)
    return process, wait_for(aws.waiting_step, process)


def dry_run(capsys, *arguments):
    assert canopy_here("run", "s3://a/in", "-o", "s3://a/out", *EMR, "--dry-run", *arguments) == 0
    return json.loads(capsys.readouterr().out)


def test_a_failed_step_ends_our_cluster(aws):
    process, step = start_job(aws)
    step.state = "FAILED"
    assert f"the step {step.id} on the cluster {aws.clusters()[0].id} is FAILED" in finish(
        process, 1
    )
    assert [cluster.state for cluster in aws.clusters()] == ["TERMINATED"]
    assert aws.objects() == []


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_our_cluster(aws, interruption):
    process, _ = start_job(aws)
    process.send_signal(interruption)
    finish(process, 130)
    assert [cluster.state for cluster in aws.clusters()] == ["TERMINATED"]
    assert aws.objects() == []


def test_ctrl_c_while_the_cluster_is_being_made(aws, monkeypatch):
    from moto.emr.responses import ElasticMapReduceResponse as Emr

    def interrupted(request, answer=Emr.run_job_flow):
        process.send_signal(signal.SIGINT)
        return answer(request)

    monkeypatch.setattr(Emr, "run_job_flow", interrupted)
    process = start(*RUN, *EMR, "-o", "out", "--cloud-tmp-dir", aws.home)
    finish(process, 130)
    assert [cluster.state for cluster in aws.clusters()] == ["TERMINATED"]


@pytest.mark.parametrize("status", [1, 130])
def test_the_users_cluster_is_never_ended(aws, monkeypatch, status):
    from moto.emr.responses import ElasticMapReduceResponse as Emr

    cancelled = []

    def cancel_steps(request):  # moto has none
        cancelled.extend(request._get_param("StepIds"))
        return "{}"

    def add_steps(request, answer=Emr.add_job_flow_steps):
        if status == 130:  # at the worst moment: before the driver has the step's id
            process.send_signal(signal.SIGINT)
        return answer(request)

    monkeypatch.setattr(Emr, "add_job_flow_steps", add_steps)
    monkeypatch.setattr(Emr, "cancel_steps", cancel_steps, raising=False)
    reckless = ["--emr-action-on-failure", "TERMINATE_CLUSTER", "--cleanup-on-failure", "ALL"]
    theirs = ["--cluster-id", aws.start_cluster(), "--cloud-tmp-dir", aws.home]
    process = start(*RUN, *EMR, "-o", "out", *theirs, *reckless)
    step = wait_for(aws.waiting_step, process)
    if status == 1:
        step.state = "FAILED"
    finish(process, status)

    assert step.action_on_failure == "CONTINUE"
    assert cancelled == ([] if status == 1 else [step.id])
    assert [cluster.state for cluster in aws.clusters()] == ["RUNNING"]


def test_no_credential_is_printed_or_sent_along(aws):
    settings = {"aws_access_key_id": "another-id", "aws_secret_access_key": "another-secret"}
    Path("conf.json").write_text(json.dumps({"runners": {"emr": settings}}))
    arguments = [*RUN, "-r", "emr", "-c", "conf.json", "--check-cluster-every", 0.05, "-v"]
    process = start(*arguments, "-o", "out")
    step = wait_for(aws.waiting_step, process)
    names = [bucket["Name"] for bucket in aws.s3.list_buckets()["Buckets"]]
    (bucket,) = [name for name in names if name.startswith("mrjob-")]
    aws.storage.download(f"s3://{bucket}", Path("uploaded"))
    step.state = "FAILED"

    uploaded = [file.read_bytes() for file in Path("uploaded").rglob("*") if file.is_file()]
    seen = b"".join([*uploaded, str(step.args).encode(), finish(process, 1).encode()])
    assert b"canopy_job" in seen
    assert not [word for word in [SECRET, *settings.values()] if word.encode() in seen]


def test_a_dry_run_contacts_nothing(aws, capsys, monkeypatch):
    monkeypatch.setattr("botocore.session.Session.create_client", None)
    plan = dry_run(capsys, "--kmeans")

    cluster = plan["Cluster"]
    assert plan["Region"] == REGION
    assert cluster["ReleaseLabel"].startswith("emr-7.")
    assert cluster["AutoTerminationPolicy"] == {"IdleTimeout": 1800}
    assert cluster["Instances"]["KeepJobFlowAliveWhenNoSteps"]
    assert cluster["Tags"] == [{"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}]
    steps = [" ".join(step["HadoopJarStep"]["Args"]) for step in plan["Steps"]]
    assert ["mapreduce.job.reduces=1" in step for step in steps] == [False, True, True, False]
    assert all("-input s3://a/in " in step and "canopy.python=3.11" in step for step in steps)


def test_a_dry_run_follows_the_options_and_hides_passwords(aws, capsys):
    password = 'KerberosAttributes={"KdcAdminPassword": "hunter2"}'
    machines = ["--instance-type", "m7g.xlarge", "--region", "ap-south-1"]
    plan = dry_run(capsys, *machines, "--extra-cluster-param", password)
    assert plan["Region"] == "ap-south-1"
    assert "canopy.processor=aarch64" in plan["Steps"][0]["HadoopJarStep"]["Args"]
    assert plan["Cluster"]["KerberosAttributes"] == {"KdcAdminPassword": "..."}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "hdfs:///out"], 2, "s3:// URIs, not hdfs:///out"),
        (["-o", "s3://no-such-bucket/out"], 1, "NoSuchBucket"),
        (["-o", "out", "--cloud-tmp-dir", "tmp"], 2, "Invalid S3 URI"),
        (["-o", "out", "--pool-clusters"], 2, "--cluster-id"),
        (["-o", "out", "--node-python", "3.9"], 2, "3.11 or newer"),
        (["-o", "out", "--cmdenv", "AWS_SECRET_ACCESS_KEY=x"], 2, "EMR shows and logs"),
    ],
)
def test_refused_before_a_cluster_starts(aws, capsys, arguments, status, message):
    assert canopy_here(*RUN, *EMR, "--cloud-tmp-dir", aws.home, *arguments) == status
    assert message in capsys.readouterr().err
    assert aws.clusters() == []


def test_no_region(aws, capsys, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert canopy_here(*RUN, *EMR, "-o", "out") == 2
    assert "give --region" in capsys.readouterr().err


def test_the_local_runner_on_s3(aws, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    aws.storage.upload(Path("rows.csv"), f"{aws.home}/a [1]/rows.csv")
    canopy(*RUN, "-o", "local")
    for again in ([], ["--overwrite"]):
        where = ["-o", f"{aws.home}/out", "-c", CONF / "local.yaml", *again]
        canopy("run", f"{aws.home}/a [1]", *RUN[2:], *where)

    aws.storage.download(f"{aws.home}/out", Path("stored"))
    assert comparable("stored") == comparable("local")
    assert {key.partition("/")[0] for key in aws.objects()} == {"a [1]", "out"}
    assert canopy("dump", f"{aws.home}/out").stdout == canopy("dump", "local").stdout


def test_a_folder_is_not_a_prefix(aws):
    for key in ["out/a", "out/b/", "out-2/a", "outer"]:
        aws.s3.put_object(Bucket=aws.bucket, Key=key, Body=b"12345")
    assert aws.storage.files(f"{aws.home}/out/") == [StoredFile(f"{aws.home}/out/a", 5)]
    assert aws.storage.files(f"{aws.home}/oute") is None
    with pytest.raises(FileExistsError):
        aws.storage.move(f"{aws.home}/out", f"{aws.home}/out-2")
    aws.storage.remove(f"{aws.home}/out")
    assert aws.objects() == ["out-2/a", "outer"]
    with aws.storage.open(f"{aws.home}/outer") as stream:
        stream.seek(-2, 2)
        assert stream.read() == b"45"
