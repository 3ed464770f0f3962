"""The API through Python's gRPC."""

import io
import sys
import tempfile

import grpc
from PIL import Image
from programs import ROOT, run

_generated = tempfile.TemporaryDirectory()
run(
    *(sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}"),
    *(f"--{kind}_out={_generated.name}" for kind in ("python", "grpc_python")),
    "sonofold/v1/sonofold.proto",
)
sys.path.append(_generated.name)
from sonofold.v1 import sonofold_pb2 as api  # noqa: E402
from sonofold.v1.sonofold_pb2_grpc import SonofoldStub  # noqa: E402

OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
]


def connect(address, credentials=None):
    if credentials:
        return SonofoldStub(grpc.secure_channel(address, credentials, OPTIONS))
    return SonofoldStub(grpc.insecure_channel(address, OPTIONS))


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=0)
    return api.Image(data=file.getvalue())


def code_of(method, *arguments, **options):
    try:
        method(*arguments, timeout=60, **options)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"
