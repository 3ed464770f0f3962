"""Fixtures for checking the built programs with libraries that we did not write."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import BIN, Daemon, Sonofold, need, run


@pytest.fixture(scope="session")
def server():
    with Daemon(BIN / "sonofold", "serve", "--listen=127.0.0.1:0") as daemon:
        daemon.address = daemon.wait_for("ready on ")
        yield daemon


@pytest.fixture
def sonofold(server, tmp_path):
    return Sonofold(server.address, tmp_path)


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "phantom.png"
    run(BIN / "sonofold", "phantom", path)
    return np.array(Image.open(path))


@pytest.fixture(scope="session")
def shared():
    need("SONOFOLD_TEST_DATA" in os.environ, "set SONOFOLD_TEST_DATA to the folder of real data")
    return Path(os.environ["SONOFOLD_TEST_DATA"])


@pytest.fixture(scope="session")
def manifest(shared):
    with open(shared / "data/manifest.csv") as file:
        return [
            {**row, "image": shared / "data" / row["image"], "mask": shared / "data" / row["mask"]}
            for row in csv.DictReader(file)
        ]
