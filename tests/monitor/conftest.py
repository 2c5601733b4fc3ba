import os
import time

import pytest
from builders import crying, save
from servers import program


@pytest.fixture
def real_servers():
    names = ("ffmpeg", "mediamtx", "mosquitto", "mosquitto_passwd", "openssl")
    if missing := [name for name in names if not program(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install {', '.join(missing)}.")


@pytest.fixture
def wav(tmp_path):
    """As a loop, it cries without a pause that would end a bout."""
    return save(tmp_path / "cries.wav", crying(3, (0.3, 1.8)))


@pytest.fixture
def in_berlin():
    if not hasattr(time, "tzset"):
        pytest.skip("This system cannot change its time zone.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
