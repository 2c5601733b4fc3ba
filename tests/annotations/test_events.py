import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier import Annotation
from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.events import Bout, Event, EventFinder, EventRules
from cry_classifier.common.errors import UsageError


def find(scores, rules, edges=()):
    finder, events = EventFinder(rules.or_threshold(0.7), 0.1), []
    for part in np.split(np.array(scores, float), edges):
        events += finder.push(part, part)
    return events + finder.finish(len(scores) / 10)


def test_short_gaps_are_bridged_and_short_or_weak_runs_dropped():
    scores = [0, 0.5, 0.9, 0, 0.5, 0, 0, 0.9, 0, 0, 0.5, 0.5, 0.5, 0, 0, 0.8, 0.8]
    assert find(scores, EventRules(min_length=0.2, merge_gap=0.1)) == [
        Event(0.1, 0.5, 0.9),
        Event(1.5, 1.7, 0.8),
    ]


@given(
    st.lists(st.sampled_from([0.0, 0.0, 0.5, 0.9]), max_size=60),
    st.lists(st.integers(0, 60), max_size=8).map(sorted),
    st.sampled_from([0, 0.1, 0.3]),
    st.sampled_from([0, 0.2, 0.5]),
)
def test_events_obey_the_rules_wherever_the_blocks_fall(scores, edges, gap, length):
    rules = EventRules(min_length=length, merge_gap=gap)
    events = find(scores, rules)
    assert find(scores, rules, edges) == events
    assert all(e.end - e.start > length - 1e-9 and e.score == 0.9 for e in events)
    assert all(b.start - a.end > gap + 1e-9 for a, b in itertools.pairwise(events))
    if not length:
        loud = [(index + 0.5) / 10 for index, score in enumerate(scores) if score == 0.9]
        assert all(any(e.start < time < e.end for e in events) for time in loud)


def test_bouts_add_up_cries_without_their_pauses():
    events = [Event(0, 1, 1), Event(6, 7.5, 1), Event(13, 14, 1)]
    assert Annotation(events=events).bouts == [Bout(0, 7.5, 2, 2.5), Bout(13, 14, 1, 1)]


@pytest.mark.parametrize(
    "rule", [{"threshold": 0}, {"threshold": 50}, {"merge_gap": -1}, {"bout_gap": np.nan}]
)
def test_impossible_rules_are_refused(rule):
    with pytest.raises(UsageError):
        EventRules(**rule)


def test_agreement():
    found, truth = [(0, 1), (2, 6), (10, 11)], [(0, 1.5), (2, 3), (4, 5), (20, 21.5)]
    assert Agreement.between(
        Annotation.of_cries(found, duration=1800), Annotation.of_cries(truth)
    ).figures() == pytest.approx(
        {
            "frame_precision": 3 / 6,
            "frame_recall": 3 / 5,
            "frame_f1": 6 / 11,
            "frame_kappa": 0.5441,
            "event_precision": 1 / 3,
            "event_recall": 1 / 4,
            "event_f1": 2 / 7,
            "false_alarms_per_hour": 2,
        },
        abs=1e-4,
    )


def test_weak_cries_count_only_in_a_run_with_a_sure_one():
    heard = {0: 0.6, 50: 0.6, 70: 0.6, 90: 0.9, 100: 0.4, 110: 0.6, 135: 0.6, 170: 0.6, 180: 0.7}
    scores = np.zeros(200)
    scores[list(heard)] = list(heard.values())

    def starts(weak_gap):
        finder = EventFinder(EventRules(0.8, weak_gap=weak_gap), 1.0)
        parts = np.array_split(scores, 7)
        found = [cry for part in parts for cry in finder.push(np.sign(part), part)]
        return [cry.start for cry in found + finder.finish(200)]

    assert (starts(30), starts(0)) == ([50, 70, 90, 110, 135], [90])
