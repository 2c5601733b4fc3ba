import pytest
from builders import cry

from cry_classifier import CryError
from cry_classifier.monitor.address import Address


def parse(url):
    return Address.parse(url, "camera", ("rtsp", "http"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(p, p) for p in ("p@ss", "a:b", "#1 pass", "a/b?c", "100%", "pä[ß]", "a@@b", "%41%")]
    + [("p%40s%2Fs", "p@s/s")],
)
def test_a_password_may_be_typed_as_it_is_or_escaped(typed, meant):
    address = parse(f"RTSP://admin:{typed}@cam.local:554/live?channel=1")
    assert (address.user, address.password, address.path) == ("admin", meant, "/live?channel=1")
    assert str(address) == "rtsp://cam.local:554"
    assert parse(address.url_with_secrets()) == address
    assert "admin" not in repr(address)


@pytest.mark.parametrize("path", ["/cgi?user=a&pwd=p@ss", "/user=a&password=p@ss&stream=0.sdp"])
def test_a_password_in_the_path_is_sent_as_it_is_and_never_shown(path):
    address = parse(f"http://[::1]:81{path}")
    assert address.url_with_secrets() == f"http://[::1]:81{path}"
    assert "p@ss" not in f"{address} {address!r}"


@pytest.mark.parametrize(
    "url",
    [
        *("rtsp://admin:p@secret/x@cam/live", "rtsp://admin:123/secret@cam", "rtsp://a:secret"),
        *("rtsp://a:secret@cam:99999", "file:///secret", "admin:secret@cam", "concat:secret|b"),
    ],
)
def test_a_bad_or_unclear_address_is_refused_without_being_quoted(url):
    with pytest.raises(CryError) as raised:
        parse(url)
    assert "secret" not in str(raised.value)


def test_the_password_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("CRY_CAMERA_PASSWORD", "a%41/@")
    assert parse("rtsp://admin@cam").password == "a%41/@"
    with pytest.raises(CryError, match="needs a user"):
        parse("rtsp://cam")


@pytest.mark.parametrize(
    "arguments",
    [
        *(("URL",), ("listen", "-", "URL"), ("listen", "--rate", "URL")),
        *(("listen", "URL", "--mqtt", "URL"), ("listen", "URL", "--after", "-1")),
        *(("listen", "URL", "--log", "URL"), ("detect", "a.wav", "--truth=URL")),
    ],
)
def test_a_mistyped_command_shows_no_password(arguments):
    outcome = cry(*(each.replace("URL", "rtsp://a:secret@127.0.0.1:9/x") for each in arguments))
    assert (outcome.code, "secret" in outcome.out + outcome.err) == (2, False)


@pytest.mark.parametrize("command", ["detect", "predict"])
def test_only_listen_takes_a_url(command):
    outcome = cry(command, "rtsp://a:secret@127.0.0.1:9/x", "--json")
    assert (outcome.code, "only `cry listen` takes a URL" in outcome.err) == (1, True)
    assert "secret" not in outcome.out + outcome.err
