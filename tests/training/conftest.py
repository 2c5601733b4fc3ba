import pytest
from builders import QUICK, tone_corpus, write_table

import cry_classifier as api


@pytest.fixture
def prepared(tmp_path):
    table = write_table(tmp_path / "clips.csv", tone_corpus(tmp_path))
    return api.prepare("custom", [*QUICK, "train.batch_size=8"], source=table)
