"""Throwaway certificate authorities, from OpenSSL's own program."""

import grpc
from programs import TOOLS, run

KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]


class Authority:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.certificate = self.make("ca", "-addext", "keyUsage=keyCertSign")[0]

    def make(self, name, *flags):
        files = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        paths = ["-out", files[0], "-keyout", files[1]]
        run(TOOLS / "openssl", "req", "-x509", *KEY, *paths, "-subj", f"/CN={name}", *flags)
        return files

    def issue(self, name, hosts="IP:127.0.0.1", expired=False):
        dates = ["-not_before", "20200101000000Z", "-not_after", "20200102000000Z"] * expired
        signer = ["-CA", self.certificate, "-CAkey", self.folder / "ca.key"]
        extensions = ["-addext", f"subjectAltName={hosts}", "-addext", "basicConstraints=CA:FALSE"]
        return self.make(name, *signer, *dates, *extensions)

    def credentials(self, identity=()):
        """Of a Python client that trusts this authority."""
        files = [file.read_bytes() for file in (self.certificate, *reversed(identity))]
        return grpc.ssl_channel_credentials(*files)
