"""A site on loopback with a second set of workers, and the faults that can befall it."""

import os
import random
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import httpx2
import psutil

from tests.support.services import Postgres, Redis, free_port
from tests.support.site import EVALSITE, Site, migrated, wait_for


@contextmanager
def small_disk(folder):
    """Gives whether the folder is a disk of its own, which takes root."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=600m,mode=1777", "tmpfs", folder]
    mounted = os.geteuid() == 0 and subprocess.run(mount).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Rig:
    """If `target` is the id of a worker's process, the next kill is of that one or its children."""

    def __init__(self, folder, team, stack):
        self.folder, self.port, self.random = folder, free_port(), random.Random(0)
        self.can_fill = stack.enter_context(small_disk(folder))
        self.services = (
            [stack.enter_context(s) for s in (Postgres(folder), Redis())] if team else []
        )
        self.environment = {"EVALSITE_LEASE_SECONDS": "6", "OMP_NUM_THREADS": "1"}
        self.environment |= zip(
            ["DATABASE_URL", "BROKER_URL"], [s.url for s in self.services], strict=False
        )
        self.site = self.workers = self.target = None
        if not team:
            migrated(folder / "site")
        self.heal()
        stack.callback(self.kill_everything)

    def heal(self):
        """Restarts what a service manager would. A start that isn't clean fails here."""
        for service in self.services:
            if service.process.poll() is not None:
                service.start()
            wait_for(service.answers)
        if self.site is None or self.site.process.poll() is not None:
            self.site = Site(self.folder / "site", port=self.port, **self.environment)
        if self.workers is None or self.workers.poll() is not None:
            command = [*EVALSITE, "worker", "--queue", "gpu", "--data", self.site.folder]
            self.workers = subprocess.Popen(command, env=self.site.environment)
        assert httpx2.get(f"{self.site.address}/healthz", timeout=60, trust_env=False).is_success

    def processes(self, module=""):
        found = []
        for parent in self.site.process, self.workers:
            with suppress(psutil.Error):
                for child in psutil.Process(parent.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        found += [child] * (module in " ".join(child.cmdline()))
        return found

    def kill_one(self, module):
        victims = wait_for(lambda: self.processes(module))
        with suppress(psutil.NoSuchProcess):
            if self.target:
                worker = psutil.Process(self.target)
                family = [worker, *worker.children(recursive=True)]
                victims = [one for one in victims if one in family] or victims
        with suppress(psutil.NoSuchProcess):
            self.random.choice(victims).kill()

    def kill_model(self):
        self.kill_one("evalsite.jobs.model_process")

    def kill_job(self):
        self.kill_one("evalsite.jobs.preload")

    def kill_worker(self):
        self.kill_one("evalsite.jobs.worker")

    def kill_web_server(self):
        self.site.process.kill()
        self.site.process.wait()

    def kill_broker(self):
        if self.services:
            return self.services[1].kill()
        # The embedded broker has no process, so it loses its messages instead.
        with (
            closing(sqlite3.connect(self.site.folder / "broker.sqlite3", timeout=30)) as broker,
            broker,
        ):
            broker.execute("DELETE FROM kombu_message")

    def restart_database(self):
        if self.services:
            return self.services[0].kill()
        with closing(
            sqlite3.connect(self.site.folder / "evalsite.sqlite3", timeout=30)
        ) as database:
            database.execute("BEGIN EXCLUSIVE")
            time.sleep(3)

    def kill_everything(self):
        for process in [*self.processes(), self.site.process, self.workers]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.site.process.wait()
        self.workers.wait()
        for service in self.services:
            service.kill()

    def fill_disk(self):
        ballast = self.folder / "ballast"
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        time.sleep(3)
        ballast.unlink()

    def faults(self):
        kills = [self.kill_model, self.kill_job, self.kill_worker, self.kill_web_server]
        others = [self.kill_broker, self.restart_database, self.kill_everything]
        return kills + others + [self.fill_disk] * self.can_fill
