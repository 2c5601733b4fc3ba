"""Audio and corpora for the tests, all generated."""

import io
import json
import subprocess
import sys
import tarfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import av
import numpy as np
import soundfile
from cry_cli.main import main
from scipy.signal import lfilter

RATE = 16000
CRY_COMMAND = [sys.executable, "-m", "cry_cli"]
MODELS = (
    *("reference", "additive", "lstm", "gru", "gru-attention", "bigru", "bigru-attention"),
    *("deep-crnn", "conv-rnn", "lrcn", "tsgru", "tsesn", "conv-transformer", "linear"),
)
QUICK = ["train.epochs=2", "evaluate.resamples=100"]


def tone(seconds=1.0, hertz=440.0, rate=RATE):
    return (0.4 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype("f4")


def noise(seconds, level=0.002, seed=0, rate=RATE):
    return np.random.default_rng(seed).normal(0, level, round(seconds * rate)).astype("f4")


def wail(seconds=1.0, hertz=440.0, seed=0, rate=RATE):
    """One cry-like breath: an unsteady, rough, arched pitch through a small vocal tract."""
    rng = np.random.default_rng(seed)
    phase = np.linspace(0, 1, round(seconds * rate))

    def unsteady(per_second):
        knots = round(per_second * seconds) + 2
        return np.interp(phase, np.linspace(0, 1, knots), rng.normal(size=knots))

    arch = 0.8 + 0.25 * np.sin(np.pi * phase**0.7) ** 0.5
    cycles = np.cumsum(hertz * arch * (1 + 0.03 * unsteady(12) + 0.008 * unsteady(90))) / rate
    source = sum(np.sin(2 * np.pi * k * cycles) / k for k in range(1, int(3900 / hertz)))
    source = source * (1 + 0.05 * unsteady(60)) + 0.25 * rng.normal(size=len(phase))
    pole = np.exp(-np.pi * 500 / rate)
    voiced = sum(
        lfilter([1, 0, -1], [1, -2 * pole * np.cos(2 * np.pi * formant / rate), pole**2], source)
        for formant in (1100, 2600)
    )
    voiced *= np.abs(np.sin(np.pi * phase)) ** 0.4 * np.exp(0.2 * unsteady(6))
    return (0.5 * voiced / np.abs(voiced).max()).astype("f4")


def crying(seconds=6.0, starts=(1.0, 2.5, 4.0), hertz=440.0, seed=0, rate=RATE):
    """A quiet room with a one-second wail at each of `starts`."""
    audio = noise(seconds, seed=seed, rate=rate)
    for index, start in enumerate(starts):
        first = round(start * rate)
        audio[first : first + rate] += wail(1.0, hertz, seed + index, rate)
    return audio


def save(path, audio, rate=RATE, **options):
    """`audio` is (samples,) or (channels, samples)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, np.transpose(audio), rate, **{"format": "WAV", **options})
    return path


def encode(path, audio, container, codec, rate=RATE, video=False):
    with av.open(str(path), "w", format=container) as output:
        picture = output.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        # The default AAC coder of some FFmpeg releases never finishes a pure tone.
        options = {"aac_coder": "fast"} if codec == "aac" else {}
        stream = output.add_stream(codec, rate, options, layout="mono")
        if picture:
            output.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode())
        frame = av.AudioFrame.from_ndarray(audio[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode())
    return path


def pcm(audio):
    return (audio * 32767).round().astype("<i2").tobytes()


def tone_corpus(root, speakers=6, takes=2):
    """Class folders of low and high tones. Returns the rows of a table that lists them."""
    rows = []
    for speaker in range(speakers):
        for label, hertz in (("low", 300), ("high", 1500)):
            for take in range(takes):
                audio = tone(0.3, hertz + 10 * speaker + take) + noise(0.3, seed=len(rows))
                save(root / label / f"s{speaker}-{take}.wav", audio)
                rows.append([f"{label}/s{speaker}-{take}.wav", label, f"s{speaker}"])
    return rows


def own_recordings(root, count):
    """Ten seconds with three wails, then ten with a beep."""
    for night in range(count):
        audio = np.concatenate(
            [crying(10, (1, 4, 7), 400 + 15 * night, night), noise(10, seed=night)]
        )
        audio[13 * RATE : 14 * RATE] += tone(1, 500 + 100 * night)
        save(root / f"{night}.wav", audio)
        (root / f"{night}.txt").write_text("".join(f"{t}\t{t + 1}\tcry\n" for t in (1, 4, 7)))


def write_table(path, rows, header="path,label,group"):
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]) + "\n", "utf-8")
    return path


def tiny_encoder(folder, kind="whisper"):
    """An untrained model of two layers, saved as Hugging Face stores one."""
    import torch
    import transformers

    torch.manual_seed(0)
    if kind == "whisper":
        sizes = {
            f"{part}_{size}": 2
            for part in ("encoder", "decoder")
            for size in ("layers", "attention_heads", "ffn_dim")
        }
        model = transformers.WhisperModel(transformers.WhisperConfig(d_model=16, **sizes))
        extractor = transformers.WhisperFeatureExtractor()
    else:
        sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 2}
        config = transformers.Wav2Vec2Config(hidden_size=16, conv_dim=[16] * 7, **sizes)
        model, extractor = (
            transformers.Wav2Vec2Model(config),
            transformers.Wav2Vec2FeatureExtractor(),
        )
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder


def upload_name(uploader, take=0, reason="hu", suffix=".wav"):
    return (
        f"{uploader:08x}-1111-2222-3333-444455556666-{1430000000 + take}-1.0-m-04-{reason}{suffix}"
    )


def tar_bytes(members):
    """`members` maps names to contents; a str is the target of a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def files_below(root, top="top"):
    return {
        f"{top}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def cry(*arguments):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["cry", *map(str, arguments)])
    with argv, redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as ending:
            return Outcome(ending.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command line always exits")


def spawn(*arguments, **options):
    """Start the command line as a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*CRY_COMMAND, *map(str, arguments)], **pipes | options)


def review_of(folder, verdicts, corrections=()):
    """`verdicts` maps (path, child, start) to the answer for each second that was audited."""
    from cry_classifier.annotations.review import Correction, Review, ReviewedRecording, Verdict
    from cry_classifier.common.outputs import Source

    review = Review.create(folder)
    for (path, child, start), answers in verdicts.items():
        audio = {"recording": Source.of(path).fingerprint}
        facts = {"child": child, "start": start, "duration": soundfile.info(path).duration}
        review.add(
            ReviewedRecording(**audio, **facts, name=path.name, path=str(path), intake=0),
            *(Verdict(**audio, start=t, end=t + 1, answer=said) for t, said in answers.items()),
            *(Correction(**audio, start=a, end=b, cries=cries) for a, b, cries in corrections),
        )
    return review.folder
