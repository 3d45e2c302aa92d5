"""Fixtures for the tests of the installed package. Every server is the tests' own, on loopback."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack

import pyarrow.fs
import pytest
from pyiceberg.catalog.sql import SqlCatalog


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog("tests", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/k=9")
    catalog.create_namespace("db")
    return catalog


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Starts SeaweedFS with the bucket `lake`, and gives the storage options and a PyArrow file system for it."""
    folder = tmp_path_factory.mktemp("s3")
    user = {
        "name": "tests",
        "credentials": [{"accessKey": "tests", "secretKey": "secret"}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    with ExitStack() as stack:
        ports = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(8)
        ]
    command = "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none"
    command += " -master.volumeSizeLimitMB=1000 -volume.max=64 -s3 -s3.config=s3.json -s3.iam=false"
    command += " -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
    for service, http, grpc in zip(["s3", "master", "volume", "filer"], ports[::2], ports[1::2]):
        command += f" -{service}.port={http} -{service}.port.grpc={grpc}"
    options = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with open(folder / "log", "w") as log, pytest.MonkeyPatch.context() as patch:
        # Amazon's SDKs would otherwise ask a cloud's metadata service for their defaults.
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = subprocess.Popen(command.split(), cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            yield options, _with_bucket(options["AWS_ENDPOINT_URL"])
        finally:
            server.kill()
            server.wait()


def _with_bucket(endpoint):
    files = pyarrow.fs.S3FileSystem(
        access_key="tests",
        secret_key="secret",
        region="us-east-1",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    deadline = time.monotonic() + 300
    while True:
        try:
            files.create_dir("lake")
            with files.open_output_stream("lake/ready") as ready:
                ready.write(bytes(4096))
            return files
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
