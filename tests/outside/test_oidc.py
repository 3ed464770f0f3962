"""Tokens from a hospital's identity provider."""

import contextlib
import os
import time

import grpc
import pytest
from certificates import Authority
from client import api, connect
from cryptography.hazmat.primitives.asymmetric import rsa
from programs import BIN, Daemon, eventually, run
from provider import Provider


@contextlib.contextmanager
def gateway(*flags, **options):
    """A function that gives a token's caller, or the code of its refusal."""
    with Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0", *flags, **options) as server:
        stub = connect(server.wait_for("ready on "))

        def caller(token):
            try:
                metadata = [("authorization", f"Bearer {token}")]
                return stub.GetModelInfo(api.GetModelInfoRequest(), metadata=metadata).caller
            except grpc.RpcError as error:
                assert token not in error.details() + server.log()
                return error.code().name

        yield caller


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


def test_only_the_providers_own_fresh_tokens_for_us_are_taken(provider, tmp_path):
    (tmp_path / "tokens").write_text("ris 0123456789abcdef\n")
    now = int(time.time())
    with gateway(*provider.flags(), f"--tokens={tmp_path}/tokens") as caller:
        assert caller(provider.token()) == "reader-one"
        assert caller(provider.token(aud=["other", "api"], preferred_username=None)) == "7"
        assert caller("0123456789abcdef") == "ris"
        for name, token in {
            "expired": provider.token(exp=now - 120),
            "early": provider.token(nbf=now + 120),
            "endless": provider.token(exp=None),
            "another's": provider.token(aud="other"),
            "nobody's": provider.token(aud=None),
            "foreign": provider.token(iss=provider.url + "2"),
            "nameless": provider.token(preferred_username=None, sub=None),
            "forged": provider.token(rsa.generate_private_key(65537, 2048)),
            "unsigned": provider.token("", "none"),
            "symmetric": provider.token(provider.published[0]["n"], "HS256"),
            "malformed": "eyJhbGci.e30.xxxx",
        }.items():
            assert caller(token) == "UNAUTHENTICATED", name


def test_keys_rotate_and_outlast_an_outage(provider):
    provider.down = True
    with gateway(*provider.flags()) as caller:
        assert caller(provider.token()) == "UNAVAILABLE"
        provider.down = False
        eventually(lambda: caller(provider.token()) == "reader-one", 10)
        for algorithm in ("ES256", "PS256"):
            old = provider.token()
            provider.rotate(algorithm)
            eventually(lambda: caller(provider.token()) == "reader-one", 10)
            fetches = provider.fetches
            assert {caller(old) for _ in range(20)} == {"UNAUTHENTICATED"}
            assert provider.fetches <= fetches + 2
        provider.down = True
        assert caller(provider.token()) == "reader-one"


def test_the_providers_certificate_is_checked(tmp_path):
    authority = Authority(tmp_path / "ca")
    with Provider(authority.issue("provider")) as provider:
        with gateway(*provider.flags()) as caller:
            assert caller(provider.token()) == "UNAVAILABLE"
        with gateway(*provider.flags(), f"--oidc-ca={authority.certificate}") as caller:
            assert caller(provider.token()) == "reader-one"
        hosts_own = os.environ | {"SSL_CERT_FILE": str(authority.certificate)}
        with gateway(*provider.flags(), env=hosts_own) as caller:
            assert caller(provider.token()) == "reader-one"


def test_an_issuer_needs_an_audience():
    flags = ["--listen=127.0.0.1:0", "--oidc-issuer=http://127.0.0.1:1"]
    assert "go together" in run(BIN / "sonofold", "serve", *flags, check=False).stdout
