import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from cry_classifier import Agreement, Annotation, Event, read_annotation
from cry_classifier.annotations.events import Measures

NIGHT = Annotation(
    events=[
        Event(10, 11, 0.9, Measures(400, 350, 450, -20)),
        Event(10.5, 20, label="talk"),
        Event(3600, 3602),
    ],
    duration=7200,
    observed=[(0, 1800), (3000, 4800)],
    file="night.wav",
    child="P01",
    start_time=datetime(2026, 3, 29, 1, 30, tzinfo=ZoneInfo("Europe/Berlin")),
)


def test_totals_count_only_cries_and_observed_time():
    assert (NIGHT.cry_seconds, NIGHT.observed_seconds, NIGHT.minutes_per_hour) == (3, 3600, 0.05)
    assert (len(NIGHT.bouts), len(NIGHT.bouts_within(3600))) == (2, 1)


def test_pandas_takes_the_rows_as_they_are():
    table = pd.DataFrame(NIGHT.rows())
    assert table.query("label == 'cry'").groupby("child").bout.max().to_dict() == {"P01": 2}
    assert table.pitch_median.mean() == 400
    assert table.clock_time.dt.hour.tolist() == [1, 1, 3], "the clocks went forward at 2"


def test_json_keeps_everything():
    assert Annotation.from_json(json.loads(json.dumps(NIGHT.to_json()))) == NIGHT


def test_time_that_nobody_reviewed_is_not_scored():
    found = Annotation.of_cries([(10, 11), (100, 101), (2000, 2001)], duration=7200)
    agreement = Agreement.between(found, NIGHT)
    assert (agreement.found_events, agreement.false_alarms, agreement.duration) == (2, 1, 3600)


def test_two_peoples_marks_are_compared_to_the_last_mark_of_either(tmp_path):
    (tmp_path / "a.txt").write_text("1\t2\tcry\n")
    (tmp_path / "b.txt").write_text("1\t2\tcry\n50\t51\tcry\n")
    a, b = map(read_annotation, ("a.txt", "b.txt"))
    both_ways = [Agreement.between(a, b), Agreement.between(b, a)]
    assert [each.figures()["event_recall"] for each in both_ways] == [0.5, 1]
    assert (sum(both_ways).true_events, sum(both_ways).matched_events) == (3, 2)
    assert Agreement.between(Annotation.of_cries(b.cries), a).false_alarms == 1
