"""The chart, installed on a real API server, and its pods' own commands as real processes."""

import contextlib
import os
import re

import pytest
import yaml
from cluster import Network, probe, ready
from hospital import Orthanc
from kubernetes import CHART, Kubernetes
from programs import BIN, TOOLS, eventually, run
from scans import dicom


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with contextlib.ExitStack() as daemons:
        yield Kubernetes(tmp_path_factory.mktemp("kubernetes"), daemons)


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as network:
        yield network


def start_pods(kubernetes, namespace, network):
    secrets, pods = kubernetes.get(namespace, "secrets"), {}
    for name, deployment in kubernetes.get(namespace, "deployments").items():
        spec, ip = deployment["spec"]["template"]["spec"], None
        for container in spec["containers"]:
            pod = network.start(name, kubernetes.command_of(spec, container, secrets), ip=ip)
            pod.readiness, ip = container["readinessProbe"]["httpGet"], pod.ip
            pods.setdefault(name, pod)
    for pod in (ready(pod) for group in network.names.values() for pod in group):
        assert probe(f"http://{pod.ip}:{pod.readiness['port']}{pod.readiness['path']}")
    return pods


def run_the_test_pod(kubernetes, namespace, network):
    spec = yaml.safe_load(kubernetes.run("helm", "get", "hooks", "us", "-n", namespace).stdout)[
        "spec"
    ]
    words = kubernetes.command_of(spec, spec["containers"][0], kubernetes.get(namespace, "secrets"))
    words = [
        word.replace("us-sonofold-gateway:50051", network.target("us-sonofold-gateway"))
        for word in words
    ]
    assert "possibly" in run(*words, env={"PATH": f"{BIN}:{os.environ['PATH']}"}).stdout


def test_a_plain_install_serves_and_an_upgrade_keeps_its_secrets(
    kubernetes, network, sonofold, phantom
):
    namespace = kubernetes.namespace("plain")
    notes = kubernetes.helm("install", namespace).stdout
    assert "Warning" not in notes
    services = kubernetes.get(namespace, "services")
    assert all(services[f"us-sonofold-fold-{n}"]["spec"]["clusterIP"] == "None" for n in range(10))
    assert {one["spec"]["maxUnavailable"] for one in kubernetes.get(namespace, "pdb").values()} == {
        1
    }

    before = kubernetes.get(namespace, "secrets")
    pacs = Orthanc(sonofold.folder, network)
    pacs.start()
    bridge = "pacs.enabled=true,pacs.insecure=true,pacs.senders={US1},pacs.destination="
    kubernetes.helm(
        *("upgrade", namespace, "--set=folds.replicasByFold.3=4"),
        *(f"--set={bridge}{pacs.destination}", "--set=pacs.extraArgs[0]=--quiet-seconds=1"),
    )
    after = kubernetes.get(namespace, "secrets")
    for name in ("us-sonofold-tls", "us-sonofold-tokens"):
        assert after[name]["data"] == before[name]["data"]
    deployments = kubernetes.get(namespace, "deployments")
    assert [deployments[f"us-sonofold-fold-{n}"]["spec"]["replicas"] for n in (2, 3)] == [1, 4]

    pods = start_pods(kubernetes, namespace, network)
    run_the_test_pod(kubernetes, namespace, network)
    assert {call["caller"] for call in pods["us-sonofold-fold-0"].calls()} == {"us-sonofold"}

    # The notes' own commands, but for the two that need a kubelet.
    lines = [
        line
        for line in re.findall("^  (.*)", notes, re.MULTILINE)
        if not re.search("rollout|port-forward", line)
    ]
    script = "\n".join(lines).replace("localhost:50051", network.target("us-sonofold-gateway"))
    assert (
        "possibly"
        in kubernetes.run("bash", "-ec", f"PATH={BIN}:$PATH\n{script}", cwd=sonofold.folder).stdout
    )
    token = (sonofold.folder / "token").read_text()
    page = run(
        *(TOOLS / "curl", "-s", "--noproxy", "*", "--cacert", sonofold.folder / "ca.crt"),
        *("--resolve", f"us-sonofold-web:8443:{pods['us-sonofold-web'].ip}"),
        *("-H", f"Authorization: Bearer {token}", "https://us-sonofold-web:8443/v1/model"),
    )
    assert "fold_count" in page.stdout

    scan = sonofold.save(dicom(phantom))
    run(
        TOOLS / "storescu",
        "-aet",
        "US1",
        "-aec",
        "SONOFOLD",
        pods["us-sonofold-pacs"].ip,
        11112,
        scan,
    )
    eventually(lambda: pacs.counts() == [1, 4, 4])


def test_the_clinic_profile_is_one_pod_that_serves(kubernetes, network):
    namespace = kubernetes.namespace("clinic")
    kubernetes.helm("install", namespace, f"--values={CHART}/profiles/clinic.yaml")
    assert list(start_pods(kubernetes, namespace, network)) == ["us-sonofold-gateway"]
    run_the_test_pod(kubernetes, namespace, network)


def test_the_api_server_takes_every_option(kubernetes, tmp_path):
    namespace = kubernetes.namespace("all")
    values = {
        "image": {"registry": "registry.test", "pullSecrets": ["pull"]},
        "bundle": {"volume": {"persistentVolumeClaim": {"claimName": "bundles"}}, "path": "2030"},
        "calibration": {"volume": {"configMap": {"name": "site"}}},
        "auth": {
            "clientCaSecret": "clients",
            "oidc": {
                "issuer": "https://id.test",
                "audiences": ["page", "api"],
                "caSecret": "id",
                "clientSecret": "page",
            },
        },
        "gateway": {"service": {"type": "LoadBalancer"}, "autoscaling": {"enabled": True}},
        "folds": {
            "autoscaling": {"enabled": True, "queueMilliseconds": 20},
            "runtimeClassName": "nvidia",
            "extraEnv": [{"name": "LD_LIBRARY_PATH", "value": "/usr/local/nvidia/lib64"}],
        },
        "web": {"ingress": {"host": "page.test", "tlsSecret": "page"}},
        "pacs": {
            "enabled": True,
            "destination": "PACS@pacs.test:104",
            "senders": ["A"],
            "tlsSecret": "dicom",
        },
        "networkPolicy": {"clients": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]},
    }
    (tmp_path / "values").write_text(yaml.dump(values))
    flags = [f"--values={CHART}/profiles/gpu.yaml", f"--values={tmp_path}/values"]
    assert "Warning" not in kubernetes.helm("install", namespace, *flags).stdout
    fold = kubernetes.get(namespace, "deployments")["us-sonofold-fold-0"]["spec"]["template"][
        "spec"
    ]
    container = fold["containers"][0]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert (fold["runtimeClassName"], container["env"]) == ("nvidia", values["folds"]["extraEnv"])
    assert {"--device=cuda", "--bundle=/mnt/bundle/2030"} <= set(container["args"])
    for part, mounts in {"gateway": {"provider"}, "web": {"provider", "client"}}.items():
        pod = kubernetes.get(namespace, "deployments")[f"us-sonofold-{part}"]["spec"]["template"][
            "spec"
        ]
        assert "--oidc-audience=page,api" in pod["containers"][0]["args"]
        assert {one["name"] for one in pod["volumes"]} & {"provider", "client"} == mounts
    assert len(kubernetes.get(namespace, "hpa")) == 11

    leaf = kubernetes.get(namespace, "secrets")["us-sonofold-tls"]["data"]
    kubernetes.helm("upgrade", namespace, *flags, "--set=tls.extraNames={us.test}")
    renewed = kubernetes.get(namespace, "secrets")["us-sonofold-tls"]["data"]
    assert renewed["ca.crt"] == leaf["ca.crt"] and renewed["tls.crt"] != leaf["tls.crt"]

    operators = (
        "--set=monitoring.serviceMonitor=true,monitoring.rules=true,tls.certManagerIssuer.name=ca"
    )
    kinds = {
        one["kind"]
        for one in yaml.safe_load_all(kubernetes.helm("template", namespace, operators).stdout)
        if one
    }
    assert {"Certificate", "ServiceMonitor", "PrometheusRule"} <= kinds
    assert (
        "replcas"
        in kubernetes.helm("template", namespace, "--set=folds.replcas=2", check=False).stdout
    )


@pytest.mark.parametrize("profile", ["values.yaml", "profiles/clinic.yaml", "profiles/gpu.yaml"])
def test_every_profile_can_scale_and_stops_no_pod_before_its_successor_is_ready(
    kubernetes, profile
):
    flags = [f"--values={CHART}/{profile}", "--set=defaults.autoscaling.enabled=true"]
    objects = [
        one for one in yaml.safe_load_all(kubernetes.helm("template", "any", *flags).stdout) if one
    ]
    specs = {(one["kind"], one["metadata"]["name"]): one.get("spec") for one in objects}

    def cores(quantity):
        return float(str(quantity).replace("m", "e-3"))

    deployments = {name: spec for (kind, name), spec in specs.items() if kind == "Deployment"}
    assert deployments
    for name, spec in deployments.items():
        assert spec["strategy"]["rollingUpdate"] == {"maxSurge": 1, "maxUnavailable": 0}
        (metric,) = specs["HorizontalPodAutoscaler", name]["metrics"]
        resources = [one["resources"] for one in spec["template"]["spec"]["containers"]]
        if "nvidia.com/gpu" in resources[0]["limits"]:
            assert metric["pods"]["metric"]["name"] == "sonofold_queue_mean_seconds"
            continue
        asked = sum(cores(one["requests"]["cpu"]) for one in resources)
        target = asked * metric["resource"]["target"]["averageUtilization"] / 100
        # The autoscaler ignores a load within a tenth of its target.
        assert 0 < 1.1 * target < 0.8 * cores(resources[0]["limits"]["cpu"])
