"""A PACS and the bridge, on loopback."""

import io
import json
import socket
import urllib.request
from pathlib import Path

import pydicom
from programs import BIN, TOOLS, Daemon, eventually, need, run

ORTHANC = Path("/usr/sbin/Orthanc")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch_bytes(url, body=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body) as reply:
        return reply.read()


def fetch(url, body=None):
    return fetch_bytes(url, body).decode()


class Orthanc:
    def __init__(self, folder, daemons):
        need(ORTHANC.exists(), "Orthanc needs root to install: apt-get install orthanc")
        self.folder, self.daemons = folder, daemons
        self.port, self.http = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http}"
        self.destination = f"ORTHANC@127.0.0.1:{self.port}"

    def start(self, bridge_port=1, **settings):
        config = self.folder / "orthanc.json"
        settings |= {
            "DicomPort": self.port,
            "HttpPort": self.http,
            "RemoteAccessAllowed": False,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomModalities": {"bridge": ["SONOFOLD", "127.0.0.1", int(bridge_port)]},
            "StorageDirectory": str(self.folder / "orthanc"),
            "IndexDirectory": str(self.folder / "orthanc"),
        }
        config.write_text(json.dumps(settings))
        self.daemons.enter_context(Daemon(ORTHANC, config)).wait_for("Orthanc has started")

    def ask(self, path, body=None):
        return json.loads(fetch(f"{self.url}/{path}", body))

    def instances(self, modality):
        query = json.dumps({"Level": "Instance", "Query": {"Modality": modality}}).encode()
        urls = [f"{self.url}/instances/{one}/file" for one in self.ask("tools/find", query)]
        return [pydicom.dcmread(io.BytesIO(fetch_bytes(url))) for url in urls]

    def counts(self):
        """Of studies, series and instances."""
        return [len(self.ask(level)) for level in ("studies", "series", "instances")]


class Bridge(Daemon):
    def __init__(self, spool, gateway, pacs, *flags, **options):
        super().__init__(
            BIN / "sonofold-pacs",
            *(f"--spool={spool}", f"--server={gateway}", f"--pacs={pacs}"),
            *("--senders=SCANNER,ORTHANC", "--breast-senders=BREASTROOM", *flags),
            **options,
        )
        self.spool = spool
        self.port = self.wait_for("ready on ").rpartition(":")[2]

    def call(self, tool, *words, caller="SCANNER", called="SONOFOLD"):
        address = ["-aet", caller, "-aec", called, "127.0.0.1", self.port]
        return run(TOOLS / tool, "-v", *address, *words, check=False)

    def store(self, *words, **titles):
        done = self.call("storescu", *words, **titles)
        assert done.returncode == 0, done.stdout

    def metrics(self):
        return fetch(self.wait_for("metrics at "))

    def files(self, part):
        return sorted((self.spool / part).iterdir())

    def finish(self):
        eventually(lambda: not self.files("queue") and not self.files("open"))
