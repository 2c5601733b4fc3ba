import hashlib
import random
import time
from email.utils import formatdate

import pytest
from builders import tar_bytes

import cry_classifier as api
from cry_classifier.common.errors import InputError
from cry_classifier.common.fetching import TRIES, fetch

CONTENT = random.Random(0).randbytes(1 << 20)


@pytest.fixture
def url(server):
    server.files["/file"] = CONTENT
    return f"{server.url}/file"


def test_it_waits_as_long_as_the_server_asks(server, url, tmp_path):
    server.busy = ["30", formatdate(time.time() + 120, usegmt=True), "soon"]
    fetch(url, tmp_path / "file")
    assert server.waits == [30, pytest.approx(120, abs=10), 4]
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_a_wait_of_hours_is_left_to_the_user(server, url, tmp_path):
    server.busy = ["7200"]
    with pytest.raises(InputError, match="120 minutes"):
        fetch(url, tmp_path / "file")


def test_a_broken_download_resumes(server, url, tmp_path):
    server.failures = 2
    fetch(url, tmp_path / "file", sha256=hashlib.sha256(CONTENT).hexdigest())
    assert server.bytes_sent == len(CONTENT)


def test_what_arrived_outlasts_a_failed_command(server):
    server.files["/own.tgz"] = archive = tar_bytes({"a/1.wav": CONTENT, "b/2.wav": b"2"})
    server.failures = TRIES
    with pytest.raises(InputError, match="Could not download"):
        api.download(source=f"{server.url}/own.tgz")
    server.bytes_sent = 0
    assert len(api.download(source=f"{server.url}/own.tgz").listed.clips) == 2
    assert server.bytes_sent < len(archive) / 4


def test_a_file_that_changed_meanwhile_is_fetched_whole(server, url, tmp_path):
    server.failures = TRIES
    with pytest.raises(InputError):
        fetch(url, tmp_path / "file")
    server.files["/file"] = CONTENT[::-1]
    fetch(url, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT[::-1]


def test_a_file_with_another_digest_is_not_kept(url, tmp_path):
    with pytest.raises(InputError, match="not the expected file"):
        fetch(url, tmp_path / "file", sha256="0" * 64)
    assert not any(path.stat().st_size for path in tmp_path.iterdir())
