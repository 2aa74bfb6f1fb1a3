"""A second host on this machine: a network namespace, at the far end of a virtual link."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from ipaddress import ip_network
from unittest import SkipTest

NO_NAMESPACE = "this machine does not let the tests make a network namespace"
TEST_NETWORKS = ip_network("198.18.0.0/16")  # RFC 2544 sets it aside for tests.


def ip(*arguments):
    program = shutil.which("ip") or shutil.which("ip", path="/usr/sbin")
    if program is None:
        raise SkipTest("iproute2 is not installed")
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def unused_network():
    routes = [route["dst"] for route in json.loads(ip("-json", "route"))]
    taken = [ip_network(one, strict=False) for one in routes if one != "default"]
    free = [
        one for one in TEST_NETWORKS.subnets(new_prefix=30) if not any(map(one.overlaps, taken))
    ]
    if not free:
        raise SkipTest(f"{NO_NAMESPACE}: {TEST_NETWORKS} is in use")
    return free[os.getpid() % len(free)]


class SecondHost:
    """It has no route but that to `near`, which is this machine's address on the link."""

    def __enter__(self):
        self.name = f"evs{os.getpid()}"
        self.near, self.far = map(str, unused_network().hosts())
        with ExitStack() as undo:
            try:
                ip("netns", "add", self.name)
                undo.callback(ip, "netns", "delete", self.name)
                far_end = ["peer", "name", "eth0", "netns", self.name]
                ip("link", "add", self.name, "type", "veth", *far_end)
                undo.callback(ip, "link", "delete", self.name)
            except subprocess.CalledProcessError as error:
                raise SkipTest(f"{NO_NAMESPACE}: {error.stderr.strip()}") from None
            ip("address", "add", f"{self.near}/30", "dev", self.name)
            ip("link", "set", self.name, "up")
            ip("-n", self.name, "address", "add", f"{self.far}/30", "dev", "eth0")
            ip("-n", self.name, "link", "set", "lo", "up")
            self.set_link("up")
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def set_link(self, state):
        """At the far end, so that this machine keeps its route and sends nothing elsewhere."""
        ip("-n", self.name, "link", "set", "eth0", state)

    def command(self, *arguments):
        return ["ip", "netns", "exec", self.name, *arguments]
