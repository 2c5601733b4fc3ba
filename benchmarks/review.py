"""Times an audit in Chromium, from a key press to the next window's sound, on day-long files.

It needs the `train`, `review` and `dev` extras, and `ffmpeg` and `chromium` on the PATH.
"""

import argparse
import json
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright
from scipy.signal import correlate
from speed import CRY

from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.seeking import SeekableRecording

RATE, PIECE_SECONDS, DAY_SECONDS = 16000, 1200, 86400
# Each is encoded once as a stream of bare packets, which can be repeated to fill a day.
ENCODINGS = {
    "constant.mp3": "-ar 44100 -b:a 64k -write_xing 0 -id3v2_version 0 -f mp3",
    "variable.mp3": "-ar 44100 -q:a 7 -write_xing 0 -id3v2_version 0 -f mp3",
    "aac.m4a": "-c:a aac -b:a 24k -f adts",
}
# The frame after the one in which the sound starts, by which time its picture has been drawn.
STOPWATCH = """
    window.waits = [];
    let pressed = null;
    addEventListener("keydown", (event) => (pressed = event.key === "n" ? event.timeStamp : null));
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (...given) {
        start.apply(this, given);
        const since = pressed;
        const note = () => waits.push(performance.now() - since);
        if (since) requestAnimationFrame(() => setTimeout(note));
    };
"""


def write_day(sound: Path, target: Path) -> None:
    ffmpeg = ["ffmpeg", "-v", "error"]
    encode = [*ffmpeg, "-t", str(PIECE_SECONDS), "-i", sound, *ENCODINGS[target.name].split(), "-"]
    packets = subprocess.run(encode, check=True, capture_output=True).stdout
    day = packets * (DAY_SECONDS // PIECE_SECONDS)
    subprocess.run([*ffmpeg, "-i", "-", "-c", "copy", target], input=day, check=True)


def reading(path: Path, count: int = 50) -> tuple[float, float, float, float]:
    """Seconds to the first window, to a later one and by decoding up to one; the worst shift."""
    rng, recording = np.random.default_rng(0), Recording(path)
    starts, blocks = np.sort(rng.integers(DAY_SECONDS - 3, size=count)), recording.blocks(RATE)
    began = time.process_time()
    wanted = list(excerpts(blocks, [(start * RATE, (start + 3) * RATE) for start in starts]))
    for _ in blocks:
        pass
    halfway = (time.process_time() - began) / 2
    seekable, taken, shifts = SeekableRecording(path, recording.duration), [], []
    for index in rng.permutation(count):
        began = time.process_time()
        read = seekable.read(starts[index], starts[index] + 3, RATE)
        taken.append(time.process_time() - began)
        likeness = correlate(read[0], wanted[index][0], method="fft")
        shifts.append(abs(likeness.argmax() - (3 * RATE - 1)) / RATE)
    return taken[0], float(np.median(taken[1:])), halfway, max(shifts)


def waits(tab: Page, path: Path, verdicts: int, pause: float) -> list[float]:
    """Milliseconds from each verdict's key to the next window, with the save in between."""
    shutil.rmtree(review := path.with_suffix(".review"), ignore_errors=True)
    command = [*CRY, "review", path, "--out", review, "--json", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            tab.add_init_script(STOPWATCH)
            tab.goto(json.loads(server.stdout.readline())["url"])
            tab.locator(".stage").click()
            for judged in range(verdicts):
                expect(tab.locator(".stage")).to_have_attribute("data-state", "ready")
                tab.keyboard.press("n")
                time.sleep(pause)
                expect(tab.locator(".judged")).to_contain_text(f"{judged + 1} of")
            return tab.evaluate("waits")
        finally:
            tab.close()
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", type=Path, help="20 minutes or more, as held_out.py writes")
    parser.add_argument("--workdir", type=Path, required=True, help="for 2 GB of audio")
    parser.add_argument("--verdicts", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.5, help="seconds between verdicts")
    options = parser.parse_args()
    options.workdir.mkdir(parents=True, exist_ok=True)
    print("| File | Key to window, median | 95th percentile | Slowest | First read | Later reads "
          "| Decoding up to it | Worst shift |\n" + "|---" * 8 + "|")  # fmt: skip
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ENCODINGS:
            if not (path := options.workdir / name).exists():
                write_day(options.sound, path)
            first, later, halfway, shift = reading(path)
            timed = waits(browser.new_page(), path, options.verdicts, options.pause)
            cells = [*np.percentile(timed, [50, 95, 100]), 1000 * first, 1000 * later]
            in_ms = " | ".join(f"{each:.0f} ms" for each in cells)
            print(f"| {name} | {in_ms} | {halfway:.0f} s | {1000 * shift:.1f} ms |", flush=True)


if __name__ == "__main__":
    main()
