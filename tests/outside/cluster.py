"""Services on loopback addresses of their own, behind names that a private dnsmasq answers."""

import contextlib
import itertools
import os
import re
import signal
import urllib.error
from pathlib import Path

from hospital import fetch, free_port
from programs import BIN, Daemon, eventually, need

DNSMASQ = Path("/usr/sbin/dnsmasq")
INNER = ["preprocess", "aggregator", "classifier", *(f"fold-{n}" for n in range(10))]
_numbers = itertools.count(2)


class Network(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        need(DNSMASQ.exists(), "dnsmasq needs root to install: apt-get install dnsmasq-base")
        self.hosts, self.port, self.names = folder / "hosts", free_port(), {}
        self.hosts.touch()
        self.dns = self.enter_context(
            Daemon(
                *(DNSMASQ, "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"),
                *("--bind-interfaces", "--listen-address=127.0.0.1", f"--port={self.port}"),
                *(f"--addn-hosts={self.hosts}", "--local=/#/"),
            )
        )
        self.dns.wait_for("read ")

    def publish(self):
        lines = [f"{pod.ip} {name}\n" for name, pods in self.names.items() for pod in pods]
        self.hosts.write_text("".join(lines))
        self.dns.process.send_signal(signal.SIGHUP)

    def target(self, name):
        return f"dns://127.0.0.1:{self.port}/{name}:50051"

    def start(self, name, command, environment=None, ip=None):
        """Starts a command as a container would, with its wildcard address and names made ours."""
        ip = ip or f"127.{1 + os.getpid() % 250}.{os.getpid() // 250 % 250}.{next(_numbers)}"

        def local(word):
            word = word.replace("0.0.0.0:", f"{ip}:").replace("[::]:", f"{ip}:")
            return re.sub(r"=([a-z][\w-]*):50051", lambda m: f"={self.target(m[1])}", word)

        settings = {key: local(value) for key, value in (environment or {}).items()}
        words = [BIN / command[0], *map(local, command[1:])]
        pod = self.enter_context(Daemon(*words, env=os.environ | settings))
        pod.name, pod.ip, pod.command = name, ip, command
        self.names.setdefault(name, []).append(pod)
        self.publish()
        return pod

    def add(self, name, *flags, prefix=""):
        program, _, fold = name.partition("-")
        if program == "gateway":
            flags += tuple(f"--{one}={prefix}{one}:50051" for one in INNER[:3])
            flags += tuple(f"--folds={n}={prefix}fold-{n}:50051" for n in range(10))
        listeners = ["--listen=0.0.0.0:50051", "--http=0.0.0.0:9464"]
        which = [f"--fold={fold}"] if fold else []
        return self.start(prefix + name, [f"sonofold-{program}", *listeners, *which, *flags])

    def add_all(self, *flags, prefix=""):
        for pod in [self.add(name, *flags, prefix=prefix) for name in INNER]:
            pod.wait_for("ready on ")
        return ready(self.add("gateway", *flags, prefix=prefix))

    def remove(self, pod, how=signal.SIGTERM):
        self.names[pod.name].remove(pod)
        self.publish()
        pod.process.send_signal(how)


def ready(pod):
    pod.address = pod.wait_for("ready on ")
    return pod


def probe(url):
    try:
        return fetch(url)
    except urllib.error.URLError:
        return ""


def metric(pod, name):
    """The sum of the series whose lines start so."""
    lines = fetch(pod.wait_for("metrics at ")).splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def await_traffic(pod, seconds=15):
    eventually(pod.calls, seconds)
