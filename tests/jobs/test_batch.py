import pytest
from builders import cry, noise, save


@pytest.mark.parametrize("command", ["detect", "predict"])
@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2)])
def test_shards_cover_every_file_once(tmp_path, command, numbers):
    for index in range(7):
        save(tmp_path / f"archive/{index % 2}/{index}.wav", noise(0.3, seed=index))
    whole = cry(command, "archive", "--json").lines
    shards = [cry(command, "archive", "--json", "--shard", f"{i}/3").lines for i in numbers]
    assert sorted(map(len, shards)) == [2, 2, 3]
    assert sorted((line for lines in shards for line in lines), key=lambda x: x["file"]) == whole


def test_shards_share_an_output_folder_and_may_be_empty(tmp_path):
    for day in ("mon", "tue"):
        save(tmp_path / f"archive/{day}/night.wav", noise(0.3))
    codes = [cry("detect", "archive", "--out=out", f"--shard={i}/3").code for i in (1, 2, 3)]
    assert codes == [0, 0, 0]
    assert sorted(path.parent.name for path in tmp_path.glob("out/*/night.wav.json")) == [
        "mon",
        "tue",
    ]


@pytest.mark.parametrize("shard", ["4/3", "0/0", "2", "-1/3", "a/b"])
def test_a_bad_shard_is_refused(cry_wav, shard):
    outcome = cry("detect", cry_wav, f"--shard={shard}")
    assert (outcome.code, outcome.out, "I/N" in outcome.err) == (2, "", True)
