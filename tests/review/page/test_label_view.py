"""Giving cries classes, in Chromium."""

import csv

from playwright.sync_api import expect


def at(tab, place):
    expect(tab.locator(".place")).to_contain_text(place)
    expect(tab.locator(".stage")).to_have_attribute("data-state", "ready")


def test_labelling_and_export(open_tab, study):
    tab = open_tab("label")
    expect(tab.locator(".invitation")).to_be_visible()
    tab.keyboard.press("c")
    tab.keyboard.type("hungry, <u>tired</u>,\n")
    expect(tab.get_by_role("button", name="<u>tired</u>")).to_be_visible()
    tab.keyboard.press("Space")
    at(tab, "Cry 1 of 6")
    for key, place in (("1", "Cry 2"), ("2", "Cry 3"), ("z", "Cry 2"), ("n", "Cry 3")):
        tab.keyboard.press(key)
        at(tab, place)
    tab.get_by_role("button", name="<u>tired</u>").click()
    at(tab, "Cry 4")
    for key, place in (("b", "Bout 2 of 3"), ("1", "Bout 3"), ("n", "Bout 1"), ("2", "Bout 2")):
        tab.keyboard.press(key)
        at(tab, place)
    expect(tab.locator("h1")).to_have_text("ben/nap.wav")

    tab.get_by_role("button", name="Export table").click()
    expect(tab.locator(".footnote")).to_contain_text("labels.csv. Give it to cry prepare --config")
    rows = csv.DictReader((study / "cry-review/labels.csv").read_text("utf-8-sig").splitlines())
    assert [
        (row["group"], row["label"], round(float(row["start"])), round(float(row["end"])))
        for row in rows
    ] == [
        ("ada", "hungry", 3, 4),
        ("ada", "<u>tired</u>", 6, 7),
        ("ada", "hungry", 20, 22),
        ("ben", "<u>tired</u>", 3, 7),
    ]
