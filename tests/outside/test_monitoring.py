"""The Compose file's own commands make a cluster, which Prometheus and a collector then watch."""

import http.server
import json
import re
import shutil
import threading
import urllib.parse

import pytest
import yaml
from client import api, code_of, connect, png
from cluster import Network, probe, ready
from hospital import fetch, free_port
from programs import DEPLOY_TOOLS, ROOT, Daemon, eventually, need, run
from scans import dicom, file_bytes

RULES = ROOT / "deploy/prometheus/rules.yml"
ALERTS = [
    rule["alert"]
    for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    if "alert" in rule
]


def compose(*overrides):
    files = [f"--file={ROOT / name}" for name in ("docker-compose.yml", *overrides)]
    return yaml.safe_load(run(DEPLOY_TOOLS / "docker-compose", *files, "config").stdout)["services"]


class Collector(http.server.BaseHTTPRequestHandler):
    """It is busy whenever a batch first comes."""

    spans = []
    seen = set()

    def do_POST(self):
        assert self.path == "/otlp/v1/traces"
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if body in self.seen:
            for batch in json.loads(body)["resourceSpans"]:
                self.spans += batch["scopeSpans"][0]["spans"]
        self.send_response(200 if body in self.seen else 503)
        self.seen.add(body)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    collector = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    tracing = {"SONOFOLD_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}/otlp"}
    with Network(tmp_path_factory.mktemp("compose")) as network:
        pods = {
            name: network.start(name, service["command"], service["environment"] | tracing)
            for name, service in compose().items()
            if service["image"].startswith("sonofold")
        }
        yield {name: ready(pod) for name, pod in pods.items()}


def test_compose_publishes_on_loopback_and_has_a_gpu_override():
    services = compose("deploy/compose.gpu.yml")
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {
        "127.0.0.1"
    }
    assert services["fold-9"]["environment"]["SONOFOLD_DEVICE"] == "cuda"
    for volume in services["prometheus"]["volumes"] + services["grafana"]["volumes"]:
        assert (ROOT / volume["source"]).is_file()


def test_one_request_id_and_one_trace_run_through_every_service(pods, phantom):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    metadata = [("x-request-id", "order-17"), ("traceparent", f"00-{trace}-00f067aa0ba902b7-01")]
    connect(pods["gateway"].address).Classify(
        api.ClassifyRequest(image=png(phantom)), metadata=metadata
    )
    for pod in pods.values():
        if pod.name != "web":
            eventually(
                lambda p=pod: (
                    ("order-17", trace) in {(c["request_id"], c["trace_id"]) for c in p.calls()}
                ),
                15,
            )

    def spans(name):
        return [
            span for span in Collector.spans if (span["traceId"], span["name"]) == (trace, name)
        ]

    eventually(lambda: len(spans("Mark")) == 10 and spans("Classify"), 15)
    assert spans("Classify")[0]["parentSpanId"] == "00f067aa0ba902b7"
    assert {span["parentSpanId"] for span in spans("Mark")} == {spans("Classify")[0]["spanId"]}
    assert "fold_count" in fetch(f"http://{pods['web'].address}/v1/model")


def test_every_panel_has_data(pods, phantom, tmp_path):
    need(shutil.which("prometheus"), "Prometheus needs root to install: apt-get install prometheus")
    config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    job = config["scrape_configs"][0]
    names = job.pop("dns_sd_configs")[0]
    assert set(names["names"]) == set(pods)
    job["static_configs"] = [{"targets": [f"{pod.ip}:{names['port']}" for pod in pods.values()]}]
    config |= {"global": {"scrape_interval": "1s"}, "rule_files": [str(RULES)]}
    (tmp_path / "config").write_text(yaml.dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    stub = connect(pods["gateway"].address)

    def has_data(query):
        query = query.replace("$job", "sonofold").replace("$__rate_interval", "1m")
        answer = probe(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}")
        return answer and any(
            one["value"][1] != "NaN" for one in json.loads(answer)["data"]["result"]
        )

    def all_have_data():
        stub.Classify(api.ClassifyRequest(image=png(phantom)))
        return all(map(has_data, queries))

    with Daemon("prometheus", f"--web.listen-address={address}", *flags):
        assert eventually(all_have_data, 60)
        rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
        down, missing = (rule["expr"] for rule in rules if rule.get("alert") in ALERTS[:2])
        eventually(lambda: not has_data(down) and not has_data(missing), 15)
        pods["fold-3"].kill()
        eventually(
            lambda: has_data(
                f'({missing}) and on (part) last_over_time(sonofold_ready{{part="fold-3"}}[5m])'
            ),
            15,
        )


def test_each_alert_fires_when_it_should_and_has_a_runbook_entry():
    need(shutil.which("promtool"), "promtool needs root to install: apt-get install prometheus")
    cases = ROOT / "tests/outside/alerts.yml"
    run("promtool", "test", "rules", cases)
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == set(ALERTS)
    assert re.findall(r"^## (\w+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE) == ALERTS


def test_a_codecs_complaint_is_a_json_line_too(server, phantom):
    damaged = bytearray(png(phantom).data)
    damaged[5000:5100] = bytes(100)
    request = api.SegmentRequest(image=api.Image(data=bytes(damaged)))
    assert code_of(connect(server.address).Segment, request) == "INVALID_ARGUMENT"
    eventually(lambda: server.calls())
    assert any("libpng" in json.loads(line)["message"] for line in server.log().splitlines())


def test_scanners_label_the_drift_metrics_up_to_a_bound(server, phantom):
    stub = connect(server.address)
    for model in ['A "1"', *(f"M{number}" for number in range(19))]:
        image = api.Image(data=file_bytes(dicom(phantom, ManufacturerModelName=model)))
        stub.Classify(api.ClassifyRequest(image=image))
    text = fetch(server.wait_for("metrics at "))
    counts = dict(re.findall(r'sonofold_malignancy_score_count\{scanner="(.*)"\} (\d+)', text))
    assert (counts["M14"], counts["other"]) == ("1", "4")
    assert len(counts.keys() - {"other", "unknown"}) == 16
