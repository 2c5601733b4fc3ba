"""The audit and its figures, in Chromium."""

import errno
import json
import os

import pytest
from builders import spawn
from playwright.sync_api import expect

import cry_classifier as api
from cry_classifier.annotations.review import Review


def ready(tab, judged):
    expect(tab.locator(".judged")).to_have_text(f"{judged} of 300 verdicts")
    expect(tab.locator(".stage")).to_have_attribute("data-state", "ready")


def start(tab, judged=0):
    expect(tab.locator(".stage[data-state=loading], main:not(:has(.judged))")).to_have_count(0)
    tab.keyboard.press("Space")
    ready(tab, judged)
    return tab


def stored(study):
    return [verdict.answer for verdict in Review(study / "cry-review").verdicts()]


def test_by_keyboard(open_tab, session, study):
    windows, tab = session.next_windows(4), start(open_tab())
    for judged, key in enumerate("cnu", 1):
        tab.keyboard.press(key)
        ready(tab, judged)
    assert stored(study) == ["cry", "not a cry", "unsure"]
    tab.keyboard.press("z")
    ready(tab, 2)
    with tab.expect_request(lambda sent: f"start={windows[2].start - 4}&" in sent.url):
        tab.keyboard.press("m")
    ready(tab, 2)
    tab.keyboard.press("1")
    ready(tab, 3)
    assert stored(study) == ["cry", "not a cry", "cry"]
    assert session.next_windows() == windows[3:]


def test_a_held_key_answers_once(open_tab, study):
    tab = start(open_tab())
    tab.keyboard.down("c")
    ready(tab, 1)
    tab.keyboard.down("c")  # A key that is already down repeats.
    tab.keyboard.up("c")
    tab.keyboard.press("n")
    ready(tab, 2)
    assert stored(study) == ["cry", "not a cry"]


def test_a_double_click_answers_once(open_tab, study):
    tab = start(open_tab())
    tab.get_by_role("button", name="Not a cry").click()
    ready(tab, 1)
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    tab.keyboard.press("c")
    ready(tab, 2)
    assert stored(study) == ["not a cry", "cry"]


def test_a_tab_of_an_earlier_run_asks_for_the_new_address(open_tab, served):
    tab = start(open_tab())
    served._guard.token = "that of another run"
    tab.keyboard.press("c")
    expect(tab.get_by_role("alertdialog")).to_contain_text("Open the new address")


def test_by_mouse_and_touch_on_a_phone(open_tab, study):
    tab = open_tab()
    tab.set_viewport_size({"width": 360, "height": 700})
    expect(tab.locator(".judged")).to_be_visible()
    tab.locator(".stage").click()
    ready(tab, 0)
    tab.get_by_role("button", name="Not a cry").click()
    ready(tab, 1)
    tab.keyboard.press("Space")  # It replays, and does not press that button again.
    tab.get_by_role("button", name="Cry", exact=True).tap()
    ready(tab, 2)
    assert stored(study) == ["not a cry", "cry"]
    tab.get_by_role("button", name="Undo").click()
    ready(tab, 1)
    for view in ("Figures", "Browse", "Label", "Audit"):
        tab.get_by_role("button", name=view, exact=True).click()
        expect(tab.locator(f"section.{view.lower()} h1")).not_to_be_empty()
        assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_two_tabs_and_a_reload(open_tab, study):
    first, second = start(open_tab()), start(open_tab())
    for judged in (1, 2):
        first.keyboard.press("c")
        ready(first, judged)
    second.keyboard.press("n")  # It still shows the first window, so this is a change of mind.
    ready(second, 2)
    expect(second.locator("main")).to_contain_text("Your last verdict, “not a cry”")
    second.keyboard.press("u")
    ready(second, 3)
    assert stored(study) == ["not a cry", "cry", "unsure"]
    first.reload()
    start(first, judged=3).keyboard.press("z")
    ready(first, 2)
    assert stored(study) == ["not a cry", "cry"]


def test_a_full_disk_is_shown_and_the_save_can_be_retried(open_tab, study, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tab = start(open_tab())
    with monkeypatch.context() as patch:
        patch.setattr(Review, "add", full)
        tab.keyboard.press("c")
        expect(tab.get_by_role("alertdialog")).to_contain_text("No space left")
        tab.keyboard.press("n")
        ready(tab, 0)
    tab.keyboard.press("Enter")
    ready(tab, 1)
    assert stored(study) == ["cry"]


def test_a_killed_server_loses_nothing_that_was_shown_as_saved(browser, study):
    with spawn("review", study, "--json", "--no-browser", "--reviewer=mia", "-j1") as server:
        try:
            tab = browser.new_page()
            tab.goto(json.loads(server.stdout.readline())["url"])
            start(tab).keyboard.press("c")
            ready(tab, 1)
        finally:
            server.kill()
    tab.keyboard.press("n")
    expect(tab.get_by_role("alertdialog")).to_contain_text("cannot be reached")
    tab.get_by_role("button", name="Leave it unsaved").click()
    expect(tab.locator("#saved")).to_have_text("Not saved")
    ready(tab, 1)
    assert stored(study) == ["cry"]


def test_missing_audio_is_reported_and_passed_over(open_tab, session, study):
    gone = session.results[session.next_windows()[0].recording]
    gone.recording.path.unlink()
    tab = start(open_tab())
    expect(tab.locator(".warns")).to_contain_text(f"{gone.file}: the file is missing")
    tab.keyboard.press("c")
    ready(tab, 1)
    assert [each.recording != gone.fingerprint for each in session.verdicts] == [True]


def test_the_figures_are_those_of_the_session(open_tab, session, study):
    tab = open_tab("figures")
    expect(tab.locator("main")).to_contain_text("too few verdicts")
    for each in (session, api.open_review(study, reviewer="<i>leo</i>", jobs=1)):
        for window in each.next_windows(90):
            cries = each.results[window.recording].cries
            is_cry = ((cries[:, 0] < window.end) & (cries[:, 1] > window.start)).any()
            each.judge(window, "cry" if is_cry and window.start % 3 else "not a cry")
    tab.keyboard.press("Shift+A")
    expect(tab.locator(".judged")).to_have_text("90 of 300 verdicts")
    tab.keyboard.press("Shift+F")
    figures = session.figures()
    assert float(tab.locator(".precision strong").inner_text()) == pytest.approx(
        figures.precision.value, abs=0.006
    )
    for name in ("ada", "ben", "<i>leo</i> and mia"):
        expect(tab.get_by_role("rowheader", name=name)).to_be_visible()
    expect(tab.locator(".sweep .recall circle")).to_have_count(len(figures.sweep))


def test_quiet_sound_is_turned_up_and_a_bang_beside_it_is_not(open_tab):
    levels = """async () => {
        const { levelled } = await import("./sound/loudness.js");
        const buffer = new AudioBuffer({ length: 48000, sampleRate: 16000 });
        const size = (i) => (i >= 20000 && i < 28000 ? 0.002 : i >= 40000 && i < 41000 ? 1 : 1e-5);
        buffer.getChannelData(0).forEach((_, i, all) => (all[i] = size(i) * Math.sin(i / 5)));
        const heard = levelled(buffer, 1, 2).getChannelData(0);
        return [Math.max(...heard.slice(21000, 27000)), Math.max(...heard.slice(32000))];
    }"""
    quiet, bang = open_tab().evaluate(levels)
    assert 0.1 < quiet < 0.25
    assert 0.02 < bang < 0.25
