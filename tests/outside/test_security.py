"""Every listener that takes images turns away no, wrong and expired credentials."""

import shutil

import grpc
import pytest
from certificates import Authority
from client import OPTIONS, api, code_of, connect, png
from programs import BIN, TOOLS, Daemon, eventually, run
from scans import PATIENT_ID, dicom

GOOD, EXPIRED = "a-good-token-0123456789", "an-old-token-0123456789"
BAD_TOKENS = [None, "a-wrong-token-0123456789", EXPIRED]
INFO = api.GetModelInfoRequest()


@pytest.fixture
def ours(tmp_path):
    return Authority(tmp_path / "ours")


@pytest.fixture
def strangers(ours, tmp_path):
    return [(), Authority(tmp_path / "theirs").issue("ris"), ours.issue("old", expired=True)]


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "tokens").write_text(f"reader {GOOD}\nleaver {EXPIRED} 2020-01-01\n")
    return tmp_path / "tokens"


def tls(identity):
    return [f"--tls-certificate={identity[0]}", f"--tls-key={identity[1]}"]


def serve(*flags):
    return Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0", *flags)


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


def status(url, token, *flags):
    header = ["-H", f"Authorization: Bearer {token}"] if token else []
    curl = [TOOLS / "curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}"]
    return run(*curl, *header, *flags, url, check=False).stdout


def test_the_api_knows_callers_by_token_or_certificate(ours, strangers, tokens, sonofold, phantom):
    flags = [*tls(ours.issue("server")), f"--tls-ca={ours.certificate}", f"--tokens={tokens}"]
    with serve(*flags) as server:
        address = server.wait_for("ready on ")
        stub, request = connect(address, ours.credentials()), api.SegmentRequest(image=png(phantom))
        for token in BAD_TOKENS:
            for call, sent in [
                (stub.Segment, request),
                (stub.Classify, api.ClassifyRequest(image=request.image)),
                (lambda *a, **k: list(stub.AnalyzeClip(*a, **k)), iter([])),
                (lambda *a, **k: list(stub.SegmentStream(*a, **k)), iter([])),
            ]:
                assert code_of(call, sent, metadata=bearer(token)) == "UNAUTHENTICATED"
            assert status(server.wait_for("page is at ") + "v1/segment", token, "-d", "x") == "401"
        for identity in strangers:
            assert code_of(connect(address, ours.credentials(identity)).Segment, request) != "OK"
        assert code_of(connect(address).Segment, request, metadata=bearer(GOOD)) == "UNAVAILABLE"

        assert connect(address, ours.credentials(ours.issue("ris"))).Segment(request).lesions
        assert status(server.wait_for("page is at ") + "v1/model", GOOD) == "200"
        sonofold.address = address
        token = sonofold.save(f"{GOOD}\r\n".encode(), "token")
        sonofold.classify(dicom(phantom), "--server-ca", ours.certificate, "--token-file", token)
        eventually(
            lambda: ("Classify", "reader") in {(c["method"], c["caller"]) for c in server.calls()}
        )
        assert {c["caller"] for c in server.calls() if c["code"] == "OK"} == {"ris", "reader"}
        assert GOOD not in server.log() and PATIENT_ID not in server.log()


@pytest.mark.parametrize(
    ("program", "method"),
    [
        ("preprocess", "Preprocessor/Preprocess"),
        ("fold", "Fold/Mark"),
        ("aggregator", "Aggregator/Vote"),
        ("classifier", "Classifier/Finish"),
    ],
)
def test_an_inner_service_wants_a_certificate(ours, strangers, program, method):
    flags = [
        *tls(ours.issue("server")),
        f"--tls-ca={ours.certificate}",
        *["--fold=0"] * (program == "fold"),
    ]
    with Daemon(BIN / f"sonofold-{program}", *flags) as server:
        address = server.wait_for("ready on ")

        def code(identity):
            channel = grpc.secure_channel(address, ours.credentials(identity), OPTIONS)
            return code_of(channel.unary_unary(f"/sonofold.internal.v1.{method}"), b"")

        assert [code(identity) for identity in strangers] == ["UNAVAILABLE"] * 3
        assert code(ours.issue("gateway")) == "FAILED_PRECONDITION"  # It names no bundle.


def test_certificates_and_tokens_are_read_again(ours, tokens, tmp_path):
    identity, later = ours.issue("server"), Authority(tmp_path / "later")
    with serve(*tls(identity), f"--tokens={tokens}") as server:
        address = server.wait_for("ready on ")
        flags = [f"--server={address}", f"--server-ca={ours.certificate}", *tls(identity)]
        with Daemon(BIN / "sonofold-web", "--listen=127.0.0.1:0", *flags) as web:
            url = f"https://{web.wait_for('ready on ')}/"
            trust = ["--cacert", ours.certificate]
            assert status(url + "v1/model", GOOD, *trust) == "200"
            for token in BAD_TOKENS:
                assert status(url + "v1/classify", token, "-d", "x", *trust) == "401"

            def code():
                stub = connect(address, later.credentials())
                return code_of(stub.GetModelInfo, INFO, metadata=bearer(GOOD))

            assert code() == "UNAVAILABLE"
            for new, old in zip(later.issue("server"), identity, strict=True):
                shutil.copy(new, old)
            eventually(lambda: code() == "OK", 15)
            assert status(url, None, "--cacert", later.certificate) == "200"
            tokens.write_text("# Nobody\n")
            eventually(lambda: code() == "UNAUTHENTICATED", 15)


def test_a_client_checks_the_servers_name(ours, sonofold, phantom):
    with serve(*tls(ours.issue("server", hosts="DNS:elsewhere.test"))) as server:
        sonofold.address = server.wait_for("ready on ")
        assert "cannot reach" in sonofold.refusal(phantom, "--server-ca", ours.certificate)
        assert not server.calls()


def test_nothing_listens_beyond_loopback_unprotected(ours, tokens):
    for flags in ([], tls(ours.issue("server")), [f"--tokens={tokens}"]):
        done = run(BIN / "sonofold-preprocess", "--listen=0.0.0.0:0", *flags, check=False)
        assert done.returncode == 1 and "--insecure" in done.stdout
    assert "--insecure" in run(BIN / "sonofold-web", "--listen=0.0.0.0:0", check=False).stdout
