"""Running a detector over the parts of a recording of which something is known, in flat memory."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.spans import merged
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.seeking import SeekableRecording
from cry_classifier.common.errors import InputError
from cry_classifier.common.units import Seconds
from cry_classifier.inference.detector import Detector
from cry_classifier.training.tuning.marked import Marked

LONG_CRY: Seconds = 5.0  # A cry that touches a span may have its highest score this far outside.
LONGEST_READ = 600  # seconds


@contextmanager
def reading(recording: Marked, duration: Seconds) -> Iterator[SeekableRecording]:
    with _naming(recording), closing(SeekableRecording(recording.path, duration)) as audio:
        yield audio


@contextmanager
def _naming(recording: Marked) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{recording.path}: {error}") from error


def find_cries(detector: Detector, recording: Marked) -> Annotation:
    """What `detect` finds in and around the spans that are marked or audited."""
    marks, info = recording.marks, detector.info
    if marks.observed is None or not marks.duration:
        with _naming(recording):
            return detector.detect_recording(Recording(recording.path))
    # Starting where a step of the network starts makes the frames those of the whole recording.
    step = info.stride * detector.frame_seconds
    before, after = (
        frames * detector.frame_seconds + LONG_CRY
        for frames in (info.past_frames, info.future_frames)
    )
    cries = []
    with reading(recording, marks.duration) as audio:
        for start, end in merged((a - before, b) for a, b in [*marks.observed, *marks.windows]):
            for piece in range(math.ceil((end - start - before) / LONGEST_READ)):
                wanted = start + before + piece * LONGEST_READ
                first, last = (
                    max(wanted - before, 0) // step * step,
                    min(wanted + LONGEST_READ, end),
                )
                samples = audio.read(first, min(last + after, marks.duration), detector.rate)
                found = detector.detect(samples, detector.rate).cries
                moved = ((round(first + a, 3), round(first + b, 3)) for a, b in found)
                cries += [(a, b) for a, b in moved if b > wanted and a < last]
    return Annotation.of_cries(
        merged(cries), duration=marks.duration, provenance=detector.provenance()
    )
