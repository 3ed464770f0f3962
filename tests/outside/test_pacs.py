"""The bridge between DCMTK's storescu and Orthanc."""

import contextlib
import json
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import exams
import numpy as np
import pytest
from hospital import Bridge, Orthanc, free_port
from programs import BIN, TOOLS, Daemon, eventually, run
from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt
from scans import compressed, dicom, encode, file_bytes


@pytest.fixture
def daemons():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def orthanc(tmp_path, daemons):
    return Orthanc(tmp_path, daemons)


@pytest.fixture
def start_bridge(tmp_path, daemons, server):
    def start(pacs, *flags, gateway=server.address, port=0, quiet=None, **options):
        """It files each image by itself, unless it is given a quiet time."""
        flags = ["--per-image" if quiet is None else f"--quiet-seconds={quiet}", *flags]
        listen = f"--listen=127.0.0.1:{port}"
        return daemons.enter_context(
            Bridge(tmp_path / "spool", gateway, pacs, listen, *flags, **options)
        )

    return start


@pytest.fixture
def nowhere():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def study(sonofold, phantom):
    shared = {"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
    pictures = [np.roll(phantom, 7 * i, axis=1) for i in range(7)] + [np.stack([phantom] * 3)]
    return [sonofold.save(dicom(one, **shared), f"image{i}") for i, one in enumerate(pictures)]


def test_results_join_the_study_and_are_not_analysed_again(orthanc, start_bridge, study):
    bridge = start_bridge(orthanc.destination)
    orthanc.start(bridge.port)
    for image in study:
        orthanc.ask("instances", image.read_bytes())
    for _ in range(2):  # The second time, the study holds the results too.
        sent = orthanc.ask("modalities/bridge/store", orthanc.ask("studies")[0].encode())
        assert sent["FailedInstancesCount"] == 0
        bridge.finish()
        assert orthanc.counts() == [1, 11, 32]
    assert 'skipped_total{reason="own_output"} 8' in bridge.metrics()
    assert not bridge.files("failed") and not bridge.files("incoming")
    assert "PHANTOM" not in (bridge.log() + bridge.metrics()).upper()


def test_kills_and_outages_end_in_one_set_of_results(orthanc, start_bridge, study, daemons):
    gateway = f"127.0.0.1:{free_port()}"
    bridge = start_bridge(orthanc.destination, gateway=gateway)
    with ThreadPoolExecutor() as scanners:
        list(scanners.map(bridge.store, study))
    bridge.kill()
    assert len(bridge.files("queue")) == 8

    bridge = start_bridge(orthanc.destination, gateway=gateway)
    assert "sonofold_pacs_backlog_images 8" in bridge.metrics()
    eventually(lambda: 'retries_total{peer="gateway"}' in bridge.metrics())
    daemons.enter_context(Daemon(BIN / "sonofold", "serve", "--listen", gateway))
    eventually(lambda: 'retries_total{peer="pacs"}' in bridge.metrics())
    orthanc.start()
    for delay in [0, 0.03, 0.1, 0.2]:
        bridge.kill()
        bridge = start_bridge(orthanc.destination, gateway=gateway)
        time.sleep(delay)
    bridge.finish()
    assert orthanc.counts() == [1, 10, 24]
    assert not bridge.files("failed")


def test_a_study_is_filed_once_quiet_and_again_if_more_comes(
    orthanc, start_bridge, sonofold, phantom
):
    *images, late = sorted(exams.save(sonofold, exams.study(phantom)[::-1]).iterdir())
    orthanc.start()
    bridge = start_bridge(orthanc.destination, quiet=3600)
    bridge.store(*images)
    eventually(lambda: not bridge.files("queue"))
    assert orthanc.counts() == [0, 0, 0]
    for delay in [0, 0.1, 0.2, 0.3]:
        bridge.kill()
        bridge = start_bridge(orthanc.destination, quiet=0)
        time.sleep(delay)
    bridge.finish()
    assert orthanc.counts() == [1, 6, 8]  # Three images have findings.
    (first,) = orthanc.instances("SR")

    bridge.store(late)
    bridge.finish()
    (second,) = [
        one for one in orthanc.instances("SR") if one.SOPInstanceUID != first.SOPInstanceUID
    ]
    assert "2 findings in 6 images" in str(second.ContentSequence[-1].ContentSequence[1].TextValue)
    (earlier,) = (
        second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    )
    assert earlier.ReferencedSOPInstanceUID == first.SOPInstanceUID
    filed = orthanc.counts()
    bridge.store(late, *images)
    bridge.finish()
    assert orthanc.counts() == filed and not bridge.files("failed")


def test_a_studys_summary_owns_up_to_a_broken_image(orthanc, start_bridge, sonofold, phantom):
    normal = dicom(exams.clear(phantom))
    broken = dicom(phantom, StudyInstanceUID=normal.StudyInstanceUID)
    compressed(broken, uid.JPEGBaseline8Bit, [encode(phantom, "JPEG")[:9000]])
    orthanc.start()
    bridge = start_bridge(orthanc.destination, quiet=1)
    bridge.store("-xy", sonofold.save(broken), sonofold.save(normal, "normal"))
    bridge.finish()
    reports = [
        str(one.ContentSequence[-1].ContentSequence[1].TextValue) for one in orthanc.instances("SR")
    ]
    assert any("could not assess 1 of 2" in report for report in reports)
    assert all(report.startswith("INCOMPLETE") for report in reports)
    assert len(bridge.files("failed")) == 2


def test_only_known_titles_may_call(start_bridge, nowhere, study):
    bridge = start_bridge(f"PACS@{nowhere}")
    with socket.create_connection(("127.0.0.1", int(bridge.port))):  # One that says nothing.
        assert "Echo Response (Success)" in bridge.call("echoscu").stdout
    assert "Calling AE Title Not Recognized" in bridge.call("storescu", study[0], caller="X").stdout
    assert "Called AE Title Not Recognized" in bridge.call("storescu", study[0], called="X").stdout
    assert not bridge.files("queue")


def test_only_what_is_known_to_be_breast_is_analysed(start_bridge, nowhere, sonofold, phantom):
    bridge = start_bridge(f"PACS@{nowhere}", gateway=nowhere)
    for caller, queued, header in [
        ("SCANNER", 0, {"BodyPartExamined": ""}),
        ("BREASTROOM", 0, {"BodyPartExamined": "THYROID"}),
        ("BREASTROOM", 0, {"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}),
        ("BREASTROOM", 1, {"BodyPartExamined": ""}),
        ("SCANNER", 2, {"BodyPartExamined": "", "StudyDescription": "Sono Mamma re."}),
    ]:
        bridge.store(sonofold.save(dicom(phantom, **header)), caller=caller)
        assert len(bridge.files("queue")) == queued
    for reason in ["unknown_body_part", "other_body_part", "not_ultrasound"]:
        assert f'skipped_total{{reason="{reason}"}} 1' in bridge.metrics()
    eventually(lambda: bridge.log().count("accession_number") == 5)
    audit = [json.loads(line) for line in bridge.log().splitlines() if "accession_number" in line]
    assert {line["accession_number"] for line in audit} == {"A17"}
    assert [line["sender"] for line in audit[:2]] == ["SCANNER", "BREASTROOM"]
    assert len({line["sop_instance_uid"] for line in audit}) == 5


@pytest.mark.parametrize("status", [0xA771, 0xA778, 0xA700, 0xA7F3, None])
def test_one_refused_patient_holds_up_no_other(status, start_bridge, sonofold, phantom, daemons):
    refused, stored = {"FIRST"}, []

    def store(event):
        if event.dataset.PatientID not in refused:
            stored.append(event.dataset.PatientID)
            return 0
        return status or event.assoc.abort()

    pacs = AE()
    pacs.supported_contexts = AllStoragePresentationContexts
    listener = pacs.start_server(
        ("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)]
    )
    daemons.callback(pacs.shutdown)
    bridge = start_bridge(f"PACS@127.0.0.1:{listener.server_address[1]}")
    for patient in ["FIRST", "SECOND"]:
        bridge.store(sonofold.save(dicom(phantom, PatientID=patient)))
    eventually(lambda: stored == ["SECOND"] * 3)
    refused.clear()
    bridge.finish()
    for_good = status in (0xA771, 0xA778)
    assert (bool(bridge.files("failed")), "FIRST" in stored) == (for_good, not for_good)


def test_what_cannot_be_processed_stays_in_view(orthanc, start_bridge, sonofold, phantom, study):
    orthanc.start(AcceptedTransferSyntaxes=[uid.ImplicitVRLittleEndian])
    bridge = start_bridge(orthanc.destination, "--no-segmentation")
    broken = compressed(dicom(phantom), uid.JPEGBaseline8Bit, [encode(phantom, "JPEG")[:9000]])
    bridge.store("-xy", sonofold.save(broken), study[0])
    bridge.finish()
    image, reason = bridge.files("failed")
    assert image.read_bytes().endswith(broken.PixelData + b"\xfe\xff\xdd\xe0\0\0\0\0")
    assert "JPEG is truncated" in reason.read_text()
    assert orthanc.counts() == [1, 2, 2]
    eventually(lambda: "sonofold_pacs_failed_images 1" in bridge.metrics())


def test_a_full_disk_is_a_refusal_and_does_not_stop_delivery(orthanc, start_bridge, study):
    def limit_files():  # To room for an image, but not for the clip or for results.
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    orthanc.start()
    bridge = start_bridge(orthanc.destination, preexec_fn=limit_files)
    assert "Refused: OutOfResources" in bridge.call("storescu", study[-1]).stdout
    bridge.store(study[0])
    bridge.finish()
    assert orthanc.counts() == [1, 3, 3]
    eventually(lambda: not bridge.files("incoming"))


def test_a_spool_of_version_1_opens(orthanc, start_bridge, tmp_path, phantom):
    (tmp_path / "spool/queue").mkdir(parents=True)
    (tmp_path / "spool/version").write_text("1\n")
    (tmp_path / "spool/queue/20270101T000000.000000Z-0.dcm").write_bytes(file_bytes(dicom(phantom)))
    orthanc.start()
    start_bridge(orthanc.destination, quiet=0).finish()
    assert orthanc.counts() == [1, 4, 4]
    with pytest.raises(AssertionError, match="another bridge is using"):
        start_bridge(orthanc.destination)


@pytest.mark.parametrize("named", ["IP:127.0.0.1", "DNS:pacs.example"])
def test_tls_in_and_out(named, orthanc, start_bridge, study, tmp_path):
    def identity(name):
        key, certificate = tmp_path / f"{name}.key", tmp_path / f"{name}.crt"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
        run(
            TOOLS / "openssl",
            *request,
            "-addext",
            f"subjectAltName={named}",
            "-keyout",
            key,
            "-out",
            certificate,
        )
        return key, certificate

    (key, ours), hospital, stranger = map(identity, ["bridge", "hospital", "stranger"])
    orthanc.start(
        DicomTlsEnabled=True,
        DicomTlsPrivateKey=str(hospital[0]),
        DicomTlsCertificate=str(hospital[1]),
        DicomTlsTrustedCertificates=str(ours),
    )
    flags = [f"--tls-key={key}", f"--tls-certificate={ours}"]
    trusted = tmp_path / "trusted.crt"
    trusted.write_bytes(stranger[1].read_bytes())
    bridge = start_bridge(orthanc.destination, *flags, f"--tls-ca={trusted}")
    bridge.store("+tls", *stranger, "+cf", ours, study[0])
    eventually(lambda: 'retries_total{peer="pacs"}' in bridge.metrics())  # It distrusts this PACS.
    assert orthanc.counts() == [0, 0, 0]

    trusted.write_bytes(b"")  # Half way through renewing, nobody is let in.
    assert bridge.call("storescu", study[1]).returncode != 0
    trusted.write_bytes(hospital[1].read_bytes())
    for refused in [[], ["+tla", "+cf", ours], ["+tls", *stranger, "+cf", ours]]:
        assert bridge.call("storescu", *refused, study[1]).returncode != 0
    bridge.store("+tls", *hospital, "+cf", ours, study[2])
    if named.startswith("IP"):
        bridge.finish()
        assert orthanc.counts() == [1, 4, 6]
    else:

        def retries():
            return int(bridge.metrics().partition('retries_total{peer="pacs"}')[2].split()[0])

        so_far = retries()
        eventually(lambda: retries() > so_far + 1)
        assert orthanc.counts() == [0, 0, 0]
