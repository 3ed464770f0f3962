"""The HTTP API against its own description."""

import base64
import json
from urllib.parse import urlencode

import jsonschema
import numpy as np
import openapi_spec_validator
import pytest
from hospital import fetch
from programs import TOOLS, run
from scans import dicom, file_bytes


@pytest.fixture(scope="module")
def site(server):
    return server.wait_for("page is at ").removesuffix("/")


@pytest.fixture(scope="module")
def description(site):
    return json.loads(fetch(f"{site}/openapi.json"))


def check(description, message, value):
    """A field that the description lacks fails too."""
    schemas = {
        name: one | {"additionalProperties": False}
        for name, one in description["components"]["schemas"].items()
    }
    schema = message["content"]["application/json"]["schema"]
    if "allOf" in schema:
        summary, frames = schema["allOf"]
        schemas[summary["$ref"].split("/")[-1]] |= {"patternProperties": frames["properties"]}
    jsonschema.validate(value, schema | {"components": {"schemas": schemas}})


def test_it_is_valid(description):
    assert not list(openapi_spec_validator.OpenAPIV31SpecValidator(description).iter_errors())


@pytest.mark.parametrize("name", ["segment", "classify", "clip", "exam"])
def test_replies_and_failures_are_as_described(name, site, description, sonofold, phantom):
    post = description["paths"][f"/v1/{name}"]["post"]
    extras = {
        one["name"]: "true"
        for one in post["parameters"]
        if one["name"].startswith("extras.")
        and one["schema"]["type"] == "boolean"
        and (name == "classify" or "saliency" not in one["name"])
    }
    assert extras
    scan = dicom(np.stack([phantom] * 3) if name == "clip" else phantom)
    reply = fetch(f"{site}/v1/{name}?{urlencode(extras)}", file_bytes(scan))
    assert "longest_axis" in reply
    check(description, post["responses"]["200"], json.loads(reply))
    failure = run(
        TOOLS / "curl", "-s", "--noproxy", "*", "-d", "x", f"{site}/v1/{name}?no=1"
    ).stdout
    assert json.loads(failure)["code"] == "INVALID_ARGUMENT"
    check(description, post["responses"]["default"], json.loads(failure))


def test_a_described_request_is_taken(site, description, sonofold, phantom):
    request = {
        "image": {"data": base64.b64encode(file_bytes(dicom(phantom))).decode()},
        "operating_point": "OPERATING_POINT_HIGH_SPECIFICITY",
    }
    check(description, description["paths"]["/v1/classify"]["post"]["requestBody"], request)
    body = sonofold.save(json.dumps(request).encode(), "request")
    reply = run(TOOLS / "curl", "-s", "--noproxy", "*", "--json", f"@{body}", f"{site}/v1/classify")
    assert json.loads(reply.stdout)["operating_point"] == request["operating_point"]
    model = json.loads(fetch(f"{site}/v1/model"))
    check(description, description["paths"]["/v1/model"]["get"]["responses"]["200"], model)
