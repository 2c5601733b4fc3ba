"""The library leaves the process that calls it as it was."""

import logging
import os
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
import rich.style  # noqa: F401 (It draws a random number as it loads, whichever library loads it.)
import torch
import transformers
from builders import QUICK, own_recordings, tiny_encoder, tone_corpus, write_table
from threadpoolctl import threadpool_info, threadpool_limits

import cry_classifier as api
from cry_classifier.common.parallel import parallel_map
from cry_classifier.training.runtime import seed_torch, training_runtime


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}


def process_state():
    return {
        "blas": blas_threads(),
        "torch": (torch.get_rng_state().tolist(), torch.get_num_threads()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),  # noqa: NPY002
        "cublas": os.environ.get("CUBLAS_WORKSPACE_CONFIG"),
        "levels": [logging.getLogger(name).level for name in ("", "transformers", "torch.onnx")],
        "bars": transformers.logging.is_progress_bar_enabled(),
        "ignores all warnings": ("ignore", None, Warning, None, 0) in warnings.filters,
    }


@pytest.fixture(autouse=True)
def three_blas_threads():
    with threadpool_limits(3, "blas"):
        if blas_threads() != {3}:
            pytest.skip("this NumPy's BLAS has no thread setting")
        yield


@pytest.mark.parametrize("jobs", [1, 2])
def test_interleaved_batches_hold_no_thread_limit(cry_wav, jobs):
    files = [cry_wav] * 3
    for _ in zip(api.detect(files, jobs=jobs), api.predict(files, jobs=jobs), strict=False):
        assert blas_threads() == {3}
    assert blas_threads() == {3}


def test_work_is_done_on_one_blas_thread():
    assert list(parallel_map(blas_threads, range(2), 1)) == [{1}, {1}]


def test_overlapping_limits_in_two_threads_are_undone():
    """In a new process, since threadpoolctl lets only one thread at a time set a limit."""
    script = """
import numpy
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from cry_classifier.common.parallel import one_blas_thread

before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
with ThreadPoolExecutor(1) as other_thread:
    first.__enter__()
    other_thread.submit(second.__enter__).result()
    first.__exit__(None, None, None)
    other_thread.submit(second.__exit__, None, None, None).result()
assert threadpool_info() == before
"""
    two_threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=two_threads, check=True)


def test_training_and_comparing_change_nothing(tmp_path):
    tiny_encoder("encoder")
    table = write_table(tmp_path / "clips.csv", tone_corpus(tmp_path))
    own_recordings(tmp_path / "own", 6)
    before = process_state()
    api.prepare("custom", QUICK, source=table)
    api.train()
    api.compare("tsesn", ["compare.max_folds=1"], encoders=["encoder"])
    settings = ["tuning.examples_per_epoch=8"]
    api.train_detector(overrides=settings, init="bundled", audio=["own"], truth=api.Truth("own"))
    assert process_state() == before


def test_the_settings_for_a_card_are_undone_after_an_error():
    def fail_in_training():
        with training_runtime(torch.device("cuda")):
            seed_torch(1)
            assert torch.are_deterministic_algorithms_enabled()
            assert os.environ["CUBLAS_WORKSPACE_CONFIG"]
            raise KeyboardInterrupt

    before = process_state()
    with pytest.raises(KeyboardInterrupt):
        fail_in_training()
    assert process_state() == before
