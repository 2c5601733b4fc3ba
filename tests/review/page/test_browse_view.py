"""Browsing and correcting a recording, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

CRIES_LANE, SOUND_LANE = 48, 150


@pytest.fixture
def tab(open_tab):
    tab = open_tab("browse")
    shows(tab, 6)
    return tab


@pytest.fixture
def marks(session):
    return lambda: session.review.marks(next(iter(session.results)))


def shows(tab, cries):
    expect(tab.locator(".found")).to_have_text(re.compile(f"^{cries} cr"))


def saves(tab, act):
    with tab.expect_response(re.compile("api/timeline")):
        act()
    frame(tab)


def frame(tab):
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def test_by_keyboard(tab, session, marks):
    detected = next(iter(session.results.values())).cries.tolist()
    press(tab, "n", "n")
    expect(tab.locator(".readout")).to_contain_text(f"Cry from 0:0{detected[1][0]:.2f}")
    press(tab, "d")
    shows(tab, 5)
    assert (marks().cries, marks().observed_spans) == ([], [tuple(detected[1])])
    press(tab, "z")
    shows(tab, 6)
    assert not marks().observed_spans

    press(tab, "p", "r", "r", "q")  # In a view of 12 s, a step is 0.05 s.
    start, end = detected[0][0] - 0.05, detected[0][1] + 0.1
    expect(tab.locator(".readout")).to_contain_text(f"0:0{start:.2f} to 0:0{end:.2f}")
    assert marks().cries == [pytest.approx((start, end))]

    press(tab, *["ArrowRight"] * 30, *["Shift+ArrowRight"] * 5, "a")
    shows(tab, 7)
    start, end = marks().cries[1]
    assert end - start == pytest.approx(1, abs=0.002)

    saves(tab, lambda: press(tab, "0", "v", "k"))
    assert (len(marks().cries), marks().observed_spans) == (7, [(0, 160)])
    assert not session.verdicts


def test_a_slip_can_be_undone_after_a_reload(tab, marks):
    saves(tab, lambda: press(tab, "v", "d"))
    tab.reload()
    shows(tab, 0)
    frame(tab)
    press(tab, "z")
    shows(tab, 6)
    assert not marks().observed_spans


def test_by_mouse(tab, marks):
    box = tab.locator(".timeline").bounding_box()

    def drag(start, end, lane, span):
        tab.mouse.move(box["x"] + box["width"] * start / span, box["y"] + lane)
        tab.mouse.down()
        tab.mouse.move(box["x"] + box["width"] * end / span, box["y"] + lane, steps=3)
        tab.mouse.up()

    drag(70, 80, SOUND_LANE, 160)
    tab.get_by_role("button", name="Make the selection a cry").click()
    shows(tab, 7)
    assert marks().cries == [pytest.approx((70, 80), abs=0.2)]
    saves(tab, lambda: drag(80, 75, CRIES_LANE, 160))
    assert marks().cries == [pytest.approx((70, 75), abs=0.2)]
    assert marks().observed_spans == [pytest.approx((70, 80), abs=0.2)]

    tab.mouse.move(box["x"], box["y"] + SOUND_LANE)
    with tab.expect_request(re.compile("api/audio.*start=0&")):  # Close up, there is a spectrogram.
        tab.mouse.wheel(0, -347)  # to a quarter
    drag(15, 30, SOUND_LANE, 40)
    tab.get_by_role("button", name="Delete the selected cries").click()
    shows(tab, 5)
    tab.get_by_role("button", name="Undo").click()
    shows(tab, 7)


def test_the_threshold_changes_what_is_shown_and_stores_nothing(tab, session):
    before = session.review.path.read_bytes()
    tab.get_by_role("slider").fill("0.01")
    lenient = session.timeline(next(iter(session.results))).cries(0.01)
    seconds = sum(cry.end - cry.start for cry in lenient)
    expect(tab.locator(".found")).to_contain_text(
        f", {seconds:.0f} s" if seconds >= 10 else f", {round(seconds, 2):g} s"
    )
    usual = tab.locator(".found").inner_text()
    press(tab, "t")
    expect(tab.locator(".found")).not_to_have_text(usual)
    assert session.review.path.read_bytes() == before


def test_recordings_are_found_by_name_and_names_stay_text(tab):
    expect(tab.locator("h1")).to_have_text("ada/<b>night<b>.wav")
    press(tab, "/")
    expect(tab.get_by_role("option")).to_have_count(2)
    assert not tab.locator("b").count()
    tab.keyboard.type("NAP be")
    expect(tab.get_by_role("option")).to_have_count(1)
    press(tab, "Enter")
    expect(tab.locator("h1")).to_have_text("ben/nap.wav")


def test_by_touch(tab, marks):
    box, device = tab.locator(".timeline").bounding_box(), tab.context.new_cdp_session(tab)

    def slide(lane, *fingers):
        """Each finger goes from one share of the width to another."""
        for kind, step in (("touchStart", 0), ("touchMove", 1)):
            places = (box["x"] + box["width"] * finger[step] for finger in fingers)
            points = [{"id": n, "x": x, "y": box["y"] + lane} for n, x in enumerate(places)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    slide(SOUND_LANE, (0.4, 0.3), (0.6, 0.7))  # to 40 s till 120 s
    slide(SOUND_LANE, (0.5, 0.25))  # to 60 s till 140 s
    slide(CRIES_LANE, (0.25, 0.5))
    press(tab, "a")
    shows(tab, 7)
    assert marks().cries == [pytest.approx((80, 100), abs=1)]


def test_playing_moves_the_cursor_and_fetches_ahead(tab):
    with tab.expect_request(re.compile("api/audio.*start=19.9&")):
        press(tab, "Space")
    expect(tab.locator(".readout")).not_to_have_text("0:00.00")
    press(tab, "Space")
    expect(tab.get_by_role("button", name="Play or stop")).to_contain_text("Play")
