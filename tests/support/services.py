"""Real PostgreSQL, Redis and S3-style servers, each in a scratch folder.

They listen on loopback, or on this end of a link to a network namespace that a test has made.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import SkipTest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    # Debian keeps servers' programs off a user's PATH.
    elsewhere = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin")
        or next(reversed(elsewhere), None)
    )
    if found is None:
        raise SkipTest(f"{name} is not installed")
    return str(found)


class Service:
    user = None
    stop_signal = signal.SIGKILL

    def __init__(self, parent=None, host="127.0.0.1"):
        self.host, self.port = host, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="evalsite-service-", dir=parent))

    def start(self):
        self.process = subprocess.Popen(
            self.command(),
            user=self.user,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 120
        while not self.answers():
            assert self.process.poll() is None, f"{type(self).__name__} ended at its start"
            assert time.monotonic() < deadline, f"{type(self).__name__} did not start"
            time.sleep(0.05)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0

    def kill(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


class Postgres(Service):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGQUIT  # no checkpoint is written, so the next start is a crash recovery

    def __init__(self, parent=None, host="127.0.0.1"):
        super().__init__(parent, host)
        self.url = f"postgres://evalsite@{host}:{self.port}/postgres"
        if self.user:
            shutil.chown(self.folder, self.user)
        create = [program("initdb"), "-U", "evalsite", "-A", "trust", "-E", "UTF8", "-N", "data"]
        subprocess.run(create, user=self.user, cwd=self.folder, check=True, capture_output=True)
        (self.folder / "data" / "pg_hba.conf").write_text(f"host all all {host}/30 trust\n")

    def command(self):
        return [program("postgres"), "-D", "data", "-h", self.host, "-p", str(self.port), "-k", ""]

    def answers(self):
        ask = [program("pg_isready"), "-q", "-h", self.host, "-p", str(self.port)]
        return subprocess.run(ask).returncode == 0


class Redis(Service):
    @property
    def url(self):
        return f"redis://:secret@{self.host}:{self.port}/0"

    def command(self):
        listening = ["--bind", self.host, "--port", str(self.port), "--requirepass", "secret"]
        return [program("redis-server"), *listening, "--save", ""]


class S3(Service):
    """moto's server, with one bucket."""

    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", self.host, "-p", str(self.port)]

    def start(self):
        super().start()
        self.bucket().create()

    def bucket(self):
        import boto3

        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        address = self.environment["AWS_ENDPOINT_URL"]
        return boto3.resource("s3", "us-east-1", endpoint_url=address, **keys).Bucket("lab")

    @property
    def environment(self):
        return {
            "STORAGE_URL": "s3://lab/evalsite",
            "AWS_ENDPOINT_URL": f"http://{self.host}:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": self.host,
        }
