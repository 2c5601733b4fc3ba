import sys
import types
from importlib.machinery import ModuleSpec
from itertools import islice

import pytest
from builders import RATE, cry, crying

import cry_classifier as api
from cry_classifier.monitor import microphone


@pytest.fixture
def sounddevice(monkeypatch):
    """A microphone that goes quiet after six seconds, until PortAudio looks for devices again."""

    class InputStream:
        def __init__(self, rate, size, device, callback, **_):
            if not library.devices:
                raise OSError("no such device")
            library.devices.pop()
            self.start = lambda: callback(crying()[:, None], 0, 0, None)
            self.close = lambda: None

    library = types.SimpleNamespace(
        devices=["usb"],
        InputStream=InputStream,
        query_devices=lambda *_: {"name": "usb", "default_samplerate": RATE},
        _terminate=lambda: None,
        _initialize=lambda: library.devices.append("usb"),
        PortAudioError=OSError,
        __spec__=ModuleSpec("sounddevice", None),
    )
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    monkeypatch.setattr(microphone, "UNPLUGGED_AFTER", 0.01)
    return library


def test_a_microphone_that_is_plugged_in_again_is_heard_again(sounddevice):
    events = list(islice(api.Monitor(api.Microphone()), 5))
    assert [event.event for event in events] == ["start", "end", "lost", "restored", "start"]
    assert events[2].why == "the microphone sends no sound"


def test_a_device_that_is_not_there_at_the_start_is_an_error(sounddevice):
    def query_devices(*_):
        raise ValueError("No input device matching 'usv'")

    sounddevice.query_devices = query_devices
    outcome = cry("listen", "--device", "usv")
    assert (outcome.code, "matching 'usv'" in outcome.err) == (1, True)
