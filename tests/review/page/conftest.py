import shutil
import threading

import pytest
from builders import RATE, noise, save, tone, wail

import cry_classifier as api

CRIES = (3, 4.5, 6, 20, 21.5, 33)


@pytest.fixture
def study(tmp_path, own_cache):
    """Two children, each with 160 s in which wails start at `CRIES`, and a beep at 50 s."""
    for seed, name in enumerate(("ada/<b>night<b>.wav", "ben/nap.wav")):
        audio = noise(160, seed=seed)
        for start in CRIES:
            audio[round(start * RATE) :][:RATE] += wail()
        audio[50 * RATE : 51 * RATE] += tone(1, 900)
        save(tmp_path / "study" / name, audio)
    return tmp_path / "study"


@pytest.fixture
def session(study):
    return api.open_review(study, reviewer="mia", jobs=1)


@pytest.fixture
def served(session):
    page = api.ReviewPage(session)
    thread = threading.Thread(target=page.serve)
    thread.start()
    yield page
    page.stop()
    thread.join()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--mute-audio"])


@pytest.fixture
def browser(chromium):
    """A test fails if a page throws, breaks its own security policy, or asks another host."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    context, faults = chromium.new_context(reduced_motion="reduce", has_touch=True), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    yield context
    seen = list(faults)  # Closing cuts off the requests that are under way.
    context.close()
    assert not seen


@pytest.fixture
def open_tab(served, browser):
    """The server comes first, so that it outlives the tabs."""

    def opened(view="audit"):
        tab = browser.new_page()
        tab.goto(f"{served.url}#{view}")
        return tab

    return opened
