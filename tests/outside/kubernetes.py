"""A real API server and etcd on loopback. There is no kubelet, so this plays its part."""

import base64
import json
import os
import time

import yaml
from certificates import Authority
from hospital import free_port
from programs import DEPLOY_TOOLS, ROOT, Daemon, eventually, run

CHART = ROOT / "helm/sonofold"


class Kubernetes:
    def __init__(self, folder, daemons):
        self.folder = folder
        authority = Authority(folder / "ca")
        certificate, key = authority.issue("apiserver")
        (folder / "tokens").write_text("test-token,admin,1,system:masters\n")
        etcd, peer, port = (
            f"http://127.0.0.1:{free_port()}",
            f"http://127.0.0.1:{free_port()}",
            free_port(),
        )
        for command in (
            (
                *("etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={peer}"),
                *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
            ),
            (
                *("kube-apiserver", f"--etcd-servers={etcd}", f"--secure-port={port}"),
                *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
                *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
                *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
                *(
                    f"--service-account-key-file={certificate}",
                    f"--service-account-signing-key-file={key}",
                ),
                *("--service-account-issuer=test", f"--token-auth-file={folder}/tokens"),
                "--disable-admission-plugins=ServiceAccount",
            ),
        ):
            server = daemons.enter_context(Daemon(DEPLOY_TOOLS / command[0], *command[1:]))
        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": str(authority.certificate),
        }
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": "test-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "config").touch(0o600)
        (folder / "config").write_text(yaml.dump(config))
        self.environment = {
            "KUBECONFIG": f"{folder}/config",
            "HOME": str(folder),
            "PATH": f"{DEPLOY_TOOLS}:{os.environ['PATH']}",
        }

        def is_ready():
            time.sleep(1)
            assert server.process.poll() is None, server.log()[-2000:]
            return self.run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0

        eventually(is_ready)

    def run(self, *command, **options):
        return run(*command, env=self.environment, **options)

    def namespace(self, name):
        """One that warns of any pod below the strictest security standard."""
        self.run("kubectl", "create", "namespace", name)
        self.run(
            "kubectl", "label", "namespace", name, "pod-security.kubernetes.io/warn=restricted"
        )
        return name

    def helm(self, command, namespace, *flags, **options):
        return self.run("helm", command, "us", CHART, f"--namespace={namespace}", *flags, **options)

    def get(self, namespace, kind):
        listed = json.loads(self.run("kubectl", "get", kind, "-n", namespace, "-o", "json").stdout)
        return {item["metadata"]["name"]: item for item in listed["items"]}

    def command_of(self, pod, container, secrets):
        """Writes the container's volumes into folders, and gives its command with their paths."""
        words = container["command"] + container["args"]
        for mount in container["volumeMounts"]:
            volume = next(one for one in pod["volumes"] if one["name"] == mount["name"])
            folder = self.folder / f"volume-{len(list(self.folder.iterdir()))}"
            folder.mkdir()
            sources = volume["projected"]["sources"] if "projected" in volume else [volume]
            for secret in (source["secret"] for source in sources if "secret" in source):
                data = secrets[secret.get("name") or secret["secretName"]]["data"]
                for item in secret.get("items") or [{"key": key, "path": key} for key in data]:
                    (folder / item["path"]).write_bytes(base64.b64decode(data[item["key"]]))
            words = [word.replace(mount["mountPath"], str(folder)) for word in words]
        return words
