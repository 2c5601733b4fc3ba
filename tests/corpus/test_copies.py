import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soxr
from builders import QUICK, cry, encode, noise, save, tone, wail, write_table

import cry_classifier as api
from cry_classifier.audio.channels import at_peak
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.corpus import copies, effects
from cry_classifier.corpus.fingerprints import RATE, fingerprint
from cry_classifier.corpus.likeness import is_copy
from cry_classifier.corpus.synthetic import write_synthetic_corpus


def voice(number):
    """A second of three wails, with a tune and a timbre of its own."""
    rng = np.random.default_rng(number)
    notes = zip(rng.dirichlet([12] * 3), rng.uniform(250, 700, 3), strict=True)
    audio = np.concatenate([wail(*note, rng.integers(10**9), RATE) for note in notes])
    spectrum = np.fft.rfft(audio)
    gains = np.interp(np.linspace(0, 11, len(spectrum)), range(12), rng.uniform(-1, 1, 12))
    return at_peak(np.fft.irfft(spectrum * np.exp(gains)).astype("f4"), 0.5)


def noisier(audio, seed=0):
    return audio + noise(len(audio) / RATE, audio.std() / 6, seed, RATE)


ALTERATIONS = {
    "trimmed": lambda audio: audio[1500:-700],
    "shifted": lambda audio: np.roll(audio, 1100),
    "clipped": lambda audio: np.clip(3 * audio, -1, 1),
    "noisier": noisier,
    "faster": lambda audio: soxr.resample(audio, 1.3 * RATE, RATE),
    "slower": lambda audio: soxr.resample(audio, 0.7 * RATE, RATE),
    "hurried": lambda audio: effects.speed_up(audio[None], 1.3, RATE)[0],
    "combined": lambda audio: noisier(soxr.resample(audio[900:], 0.85 * RATE, RATE)),
}


def links(sounds):
    return copies.link_copies([fingerprint(audio) for audio in sounds])


@pytest.mark.parametrize("alter", ALTERATIONS.values(), ids=ALTERATIONS)
def test_a_copy_is_linked_to_its_original_and_to_no_other(alter):
    voices = [voice(number) for number in range(12)]
    assert links([*voices, alter(voices[3]), alter(voices[8])]) == [*range(12), 3, 8]


def test_tones_hiss_silence_and_clicks_are_not_copies_of_each_other():
    hisses = [noise(1, 0.1, seed, RATE) for seed in range(6)]
    hums = [tone(1, 400, RATE) + noise(1, 0.2, 10 + seed, RATE) for seed in range(6)]
    tones = [tone(1, hertz, RATE) for hertz in (300, 301, 330)]
    sounds = [*hisses, *hums, *tones, np.zeros(RATE), np.zeros(RATE), np.ones(1), np.ones(0)]
    assert links(sounds) == list(range(len(sounds)))


def test_generated_sweeps_of_one_shape_are_not_copies(tmp_path):
    write_synthetic_corpus(tmp_path)
    api.download("custom", source=tmp_path / "clips.csv")
    assert api.clean().cleaned.facts["copies"] == []


def test_the_search_spans_many_leaves_and_judges_few_pairs(monkeypatch):
    monkeypatch.setattr(copies, "LEAF_SIZE", 64)
    voices = [voice(number) for number in range(60)]
    prints = [fingerprint(audio) for audio in (*voices, *map(noisier, voices))]
    judged = []
    found = copies.link_copies(prints, lambda *pair: judged.append(pair) or is_copy(*pair))
    assert found == 2 * list(range(60))
    assert len(judged) <= copies.ROUNDS * len(prints)


def augmented_folders(root, recordings=12):
    """Two classes of unrelated names, in which each recording has three altered copies."""
    for number in range(recordings):
        versions = [np.copy, ALTERATIONS["shifted"], ALTERATIONS["faster"], noisier]
        for version, alter in enumerate(versions):
            name = f"{'ab'[number % 2]}/{version}-{number}.wav"
            save(root / name, alter(voice(number)), RATE)
    return root


def test_copies_stay_in_one_split_and_are_counted(tmp_path):
    own = augmented_folders(tmp_path / "own")
    encode(own / "b/9-0.m4a", voice(0), "ipod", "aac", RATE)
    outcome = cry("prepare", "--config", "custom", "--source", own)
    assert "49 kept clips are 12 distinct recordings" in " ".join(outcome.out.split())
    assert "a (a/0-0.wav), b (b/9-0.m4a)" in " ".join(outcome.err.split())

    prepared = api.prepare("custom")
    assert len({(Path(c.path).stem[2:], c.split) for c in prepared.extracted.clips}) == 12
    rows = list(csv.DictReader((prepared.cleaned.folder / "copies.csv").read_text().splitlines()))
    assert sum(row["conflict"] == "True" for row in rows) == 5
    (line,) = cry("prepare", "--config", "custom", "--json").lines
    assert (line["distinct_recordings"], len(line["conflicting_copies"])) == (12, 1)


def test_the_published_protocol_still_parts_copies(tmp_path):
    own = augmented_folders(tmp_path / "own")
    clips = api.prepare("custom", ["augment.protocol=published"], source=own).extracted.clips
    assert len({(Path(clip.path).stem[2:], clip.split) for clip in clips}) > 12


def cleaned(tmp_path, rows, header="path,label,group"):
    for number in range(4):
        save(tmp_path / f"{number}.wav", voice(number), RATE)
    save(tmp_path / "0.flac", voice(0), RATE, format="AIFF")
    save(tmp_path / "0-noisy.wav", noisier(voice(0)), RATE)
    rows = [row.split(",") for row in rows.split()]
    api.download("custom", source=write_table(tmp_path / "clips.csv", rows, header))
    return {(clip.path, clip.label): clip for clip in api.clean().cleaned.clips}


def test_a_dropped_duplicate_still_joins_its_speaker_to_the_other(tmp_path):
    clips = cleaned(tmp_path, "0.flac,a,ann 0.wav,a,ben 1.wav,b,ben 2.wav,b,cy")
    assert clips["0.wav", "a"].dropped == "duplicate"
    assert [clip.group for clip in clips.values() if not clip.dropped] == ["ann", "ann", "cy"]


def test_one_segment_with_two_labels_gets_neither(tmp_path):
    rows = "0.wav,a,0,0.5 0.wav,b,0,0.5 1.wav,a,, 2.wav,b,, 3.wav,b,,"
    clips = cleaned(tmp_path, rows, "path,label,start,end")
    assert [clip.dropped for clip in clips.values()] == ["conflicting labels"] * 2 + [""] * 3


def test_a_given_test_split_is_kept_and_its_copies_leave_training(tmp_path):
    rows = "0.wav,a,test 0-noisy.wav,a,train 0.flac,a,val 1.wav,b,train"
    clips = cleaned(tmp_path, rows, "path,label,split")
    assert [clip.path for clip in clips.values() if not clip.dropped] == ["0.wav", "1.wav"]


def test_a_model_knows_copies_of_its_training_audio_while_it_is_in_its_run(tmp_path, caplog):
    prepared = api.prepare("custom", QUICK, source=augmented_folders(tmp_path / "own"))
    model = shutil.copytree(api.train().model.parent, tmp_path / "moved") / "model"
    assert "does not name every clip's speaker" in api.Classifier.load(model).info.verdict
    learned = {int(Path(c.path).stem[2:]) for c in prepared.extracted.clips if c.split != "test"}
    shutil.rmtree(tmp_path / "data")
    for number in range(20):
        altered = ALTERATIONS["combined"](voice(number))
        save(tmp_path / f"other/{'ab'[number % 2]}/x{number}.wav", altered, RATE)
    metrics = api.evaluate(model=model, source="other").metrics
    assert metrics["clips"] == 20 - len(learned)
    assert "not this source: It is never confident" in " ".join(metrics["notes"])
    assert "identical" not in " ".join(metrics["notes"])

    # Fine-tuning hands them on, and holds none of them out.
    api.prepare("custom", QUICK, source="other")
    tuned = api.train(init=model)
    assert set(tuned.info.seen) > set(api.Classifier.load(model).info.seen)
    for number in learned:
        save(tmp_path / f"again/a/{number}.wav", ALTERATIONS["trimmed"](voice(number)), RATE)
    with pytest.raises(InputError, match="No clip is left"):
        api.evaluate(model=tuned.model, source="again")

    # The folder that is shared holds nothing from which audio could be rebuilt.
    shared = shutil.copytree(model, tmp_path / "shared/model")
    assert not list(shared.glob("*.npz"))
    metrics = api.evaluate(model=shared, source="other").metrics
    assert metrics["clips"] == 20
    assert "only audio identical" in " ".join(metrics["notes"])

    assert "only audio identical" not in caplog.text
    blind = api.train(init=shared)
    assert "only audio identical" in caplog.text
    notes = api.evaluate(model=blind.model, source="own").metrics["notes"]
    assert "fine-tuned from one without" in " ".join(notes)

    stray = Path(shutil.copy(tuned.model.parent / "fingerprints.npz", shared.parent))
    notes = api.evaluate(model=shared, source="other").metrics["notes"]
    assert "another model's" in " ".join(notes)
    stray.write_bytes(stray.read_bytes()[:100])
    with pytest.raises(UsageError, match="is damaged"):
        api.evaluate(model=shared, source="other")
