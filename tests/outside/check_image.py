"""The images on Podman, and the CPU one under Compose. This is too slow for CI, and needs root.

./run image && ./run image cuda && .env-checks/bin/pytest -qs tests/outside/check_image.py
"""

import json
import os
import re
import urllib.parse

import pytest
import yaml
from client import api, connect, png
from cluster import probe
from hospital import fetch, free_port
from labels import AREA, screen
from programs import DEPLOY_TOOLS, ROOT, Daemon, eventually, run
from scans import dicom, file_bytes, region

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = [name for name, one in SERVICES.items() if one["image"].startswith("sonofold")]
IMAGE = SERVICES["gateway"]["image"]


def inspect(name):
    return json.loads(run("podman", "inspect", name).stdout)[0]


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    socket = tmp_path_factory.mktemp("podman") / "socket"
    compose = [DEPLOY_TOOLS / "docker-compose", "-f", ROOT / "docker-compose.yml", "-p", "check"]
    environment = os.environ | {"DOCKER_HOST": f"unix://{socket}"}
    with Daemon("podman", "system", "service", "--time=0", f"unix://{socket}"):
        eventually(socket.exists, 20)
        try:
            run(*compose, "up", "--detach", "--no-build", *OURS, env=environment)
            names = {name: f"check-{name}-1" for name in OURS}
            for name in names.values():
                eventually(
                    lambda n=name: (
                        run("podman", "healthcheck", "run", n, check=False).returncode == 0
                    ),
                    90,
                )
            yield {service: inspect(name) for service, name in names.items()}
        finally:
            run(*compose, "down", "--timeout=5", env=environment)


def test_it_is_small_and_knows_the_public_authorities():
    megabytes = inspect(IMAGE)["Size"] / 1e6
    print(f"{IMAGE}: {megabytes:.0f} MB")
    assert megabytes < 600
    assert (
        "ISRG_Root_X1.pem"
        in run("podman", "run", "--rm", "--network=none", IMAGE, "ls", "/etc/ssl/certs").stdout
    )


def test_the_services_run_unprivileged_on_read_only_roots(containers):
    for one in containers.values():
        assert one["Config"]["User"] == "65532:65532"
        assert one["HostConfig"]["ReadonlyRootfs"] and not one["EffectiveCaps"]


def test_they_classify_and_report(containers, phantom):
    request = api.ClassifyRequest(image=png(phantom), extras=api.Extras(saliency=True))
    reply = connect("127.0.0.1:50051").Classify(request)
    assert (
        reply.lesions[0].malignancy_score > 0 and reply.pictures.saliency_png and not reply.degraded
    )
    scan = file_bytes(dicom(screen(phantom, ["RT BREAST 10:00 4CM FN RAD"]), [region(*AREA)]))
    (exam,) = json.loads(fetch("http://127.0.0.1:8080/v1/exam?extras.pdf=true", scan))["exams"]
    assert exam["findings"][0]["clock"] == 10 and exam["pdf"]


def test_prometheus_scrapes_them_all(containers, tmp_path):
    hosts = [
        one["NetworkSettings"]["Networks"]["check_inner"]["IPAddress"]
        for one in containers.values()
    ]
    job = {
        "job_name": "sonofold",
        "static_configs": [{"targets": [f"{host}:9464" for host in hosts]}],
    }
    (tmp_path / "config").write_text(
        yaml.dump({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
    )
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    url = (
        f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': 'sonofold_ready == 1'})}"
    )
    with Daemon("prometheus", f"--web.listen-address={address}", *flags):
        eventually(
            lambda: (text := probe(url)) and len(json.loads(text)["data"]["result"]) == 14, 60
        )


def test_the_cuda_image_has_all_that_it_loads_but_the_driver():
    def shell(script):
        no_cache = "--volume=/dev/null:/etc/ld.so.cache:ro"
        flags = ["--rm", "--network=none", "--read-only", "--workdir=/tmp", no_cache]
        return run(
            "podman", "run", *flags, f"{IMAGE}-cuda", "bash", "-c", script, check=False
        ).stdout

    print(f"{IMAGE}-cuda: {inspect(f'{IMAGE}-cuda')['Size'] / 1e6:.0f} MB")
    files = shell("ls /opt/sonofold/lib").split()
    # What these load by name, which ldd cannot list.
    for loader, pattern in {
        "libcudnn.so.9": "libcudnn_[a-z_]+",
        "libcudnn_graph.so.9": "libcudnn_engines_[a-z_]+",
        "libnvrtc.so.13": "libnvrtc-builtins",
    }.items():
        names = set(shell(f"grep -aoE '{pattern}\\.so' /opt/sonofold/lib/{loader}").split())
        assert names and all(any(file.startswith(name) for file in files) for name in names), names
    loaders = "../bin/* libsonofold_* libcudnn* libnvrtc* libcaffe2* libtorch_cuda*"
    listed = shell(f"cd /opt/sonofold/lib; ldd {loaders}")
    assert set(re.findall(r"(\S+) => not found", listed)) <= {"libcuda.so.1"}

    assert "possibly" in shell(
        "sonofold phantom p.png && sonofold classify p.png --engine torch --out ."
    )
    assert "no GPU" in shell("sonofold-fold --fold 0 --device cuda")
    assert "--recipe" in shell("sonofold train --help")
