import numpy as np
from builders import crying

from cry_classifier import Detector
from cry_classifier.inference.frame_scoring import frame_stream, score_frames


def test_a_stream_gives_the_offline_scores_wherever_the_blocks_fall():
    detector = Detector.load()
    audio = crying(14.013, (1, 2.5, 7, 8.5, 12.9), rate=detector.rate)[None]
    whole = list(score_frames(detector.folder, detector.info, [audio]))
    edges = np.sort(np.random.default_rng(0).integers(audio.shape[1], size=60))
    stream = frame_stream(detector.folder, detector.info)
    parts = [part for block in np.split(audio, edges, axis=1) for part in stream.push(block)]
    assert len(parts) > 15
    parts += stream.close()
    for name in ("extent", "score"):
        live, offline = (np.hstack([getattr(p, name) for p in run]) for run in (parts, whole))
        np.testing.assert_allclose(live, offline, atol=1e-5)
