"""AWS as moto plays it, on loopback. Nothing here can reach the real one."""

import os
from contextlib import contextmanager

import boto3
import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.emr.models import emr_backends
from moto.server import ThreadedMotoServer

from jobs.runners.s3 import S3Storage

REGION = "eu-north-1"
KEY_ID, SECRET = "not-a-key-id", "not-a-secret"


class Aws:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        session = boto3.Session()
        self.s3, self.emr = session.client("s3"), session.client("emr")
        self.storage = S3Storage(self.s3)
        self.bucket = f"bucket-{os.urandom(4).hex()}"
        place = {"LocationConstraint": REGION}
        self.s3.create_bucket(Bucket=self.bucket, CreateBucketConfiguration=place)
        self.home = f"s3://{self.bucket}"
        self._backend = emr_backends[DEFAULT_ACCOUNT_ID]["us-east-1"]  # as the URL names none
        self._backend.clusters.clear()

    def clusters(self):
        """moto's own objects: it runs no step, so the tests say how each one ends."""
        return list(self._backend.clusters.values())

    def waiting_step(self):
        steps = (step for cluster in self.clusters() for step in cluster.steps)
        return next((step for step in steps if step.state in ("PENDING", "RUNNING")), None)

    def start_cluster(self):
        instances = {"MasterInstanceType": "m5.xlarge", "SlaveInstanceType": "m5.xlarge"}
        instances |= {"InstanceCount": 2, "KeepJobFlowAliveWhenNoSteps": True}
        request = {"Name": "theirs", "ReleaseLabel": "emr-7.12.0", "Instances": instances}
        return self.emr.run_job_flow(**request)["JobFlowId"]

    def objects(self):
        listing = self.s3.list_objects_v2(Bucket=self.bucket)
        return [entry["Key"] for entry in listing.get("Contents", [])]


@contextmanager
def mocked_aws():
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "EC2_METADATA_DISABLED": "true",
            "ENDPOINT_URL": endpoint,
            "ACCESS_KEY_ID": KEY_ID,
            "SECRET_ACCESS_KEY": SECRET,
            "DEFAULT_REGION": REGION,
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(f"AWS_{name}", value)
        try:
            yield Aws(endpoint)
        finally:
            server.stop()
