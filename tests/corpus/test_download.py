import shutil
import zipfile
from dataclasses import replace
from urllib.parse import quote

import pytest
from builders import files_below, save, tar_bytes, tone, tone_corpus, upload_name, write_table

import cry_classifier as api
from cry_classifier.common.errors import InputError
from cry_classifier.common.storage import file_digest, short_digest
from cry_classifier.corpus import donateacry, download, pins
from cry_classifier.corpus.archives import unpack


@pytest.fixture
def pinned(tmp_path, server, monkeypatch):
    """A two-upload corpus in place of the real one, served as GitHub would."""
    root = tmp_path / "upstream"
    save(root / donateacry.BUCKETS["android"] / upload_name(1, suffix=".3gp"), tone())
    save(root / donateacry.BUCKETS["ios"] / upload_name(2, suffix=".caf"), tone())
    save(root / donateacry.CURATED_FOLDER / "hungry" / upload_name(1), tone())
    pin = replace(pins.CORPUS, digest=pins.CORPUS.digest_of(root))
    monkeypatch.setattr(download, "CORPUS", pin)
    monkeypatch.setattr(pins, "GITHUB", server.url)
    server.files[f"/{pin.repository}/archive/{pin.commit}.tar.gz"] = tar_bytes(files_below(root))
    return root


def test_the_corpus_is_fetched_once_despite_broken_replies(pinned, server):
    server.failures = 2
    api.download()
    clips = api.download().listed.clips
    assert len(server.requests) == 3
    assert [(clip.phone, clip.label, clip.curated) for clip in clips] == [
        ("android", "hungry", True),
        ("ios", "hungry", False),
    ]


def test_changed_contents_are_refused_and_not_kept(pinned, server, tmp_path):
    save(next(pinned.rglob("*.caf")), tone(hertz=500))
    (address,) = server.files
    server.files[address] = tar_bytes(files_below(pinned))
    with pytest.raises(InputError, match="missing or changed"):
        api.download()
    assert not list((tmp_path / "data").rglob("*.caf"))


def test_a_subset_is_fetched_file_by_file(server, monkeypatch, tmp_path):
    pin = pins.PINS["music"]
    monkeypatch.setattr(pins, "GITHUB", server.url)
    for path in pin.paths(tmp_path):
        server.files[f"/{pin.repository}/raw/{pin.commit}/{quote(path)}"] = b"sound"
    (sample := tmp_path / "sample").write_bytes(b"sound")
    digest = short_digest([(path, file_digest(sample)) for path in pin.paths(tmp_path)])
    pin, (last, sound) = replace(pin, digest=digest), server.files.popitem()
    with pytest.raises(InputError, match="404"):
        pin.obtain(tmp_path / "store")
    server.files[last] = sound
    root = pin.obtain(tmp_path / "store")
    assert len(server.requests) == 6, "the four files that had arrived must be kept"
    assert len(list(root.glob("audio/*.ogg"))) == 5


def test_a_missing_url_says_what_to_do(server):
    with pytest.raises(InputError, match=r"HTTP 404.*--source"):
        api.download(source=f"{server.url}/gone.zip")


def test_a_url_an_archive_and_a_table_list_the_same_clips(tmp_path, server):
    table = write_table(tmp_path / "clips.csv", tone_corpus(tmp_path / "own", speakers=2))
    table = table.rename(tmp_path / "own/clips.csv")
    server.files["/own.tgz"] = tar_bytes(files_below(tmp_path / "own"))
    archive = shutil.make_archive(tmp_path / "own", "zip", tmp_path / "own")
    lists = [api.download(source=s).listed.clips for s in (table, archive, f"{server.url}/own.tgz")]
    assert lists[0] == lists[1] == lists[2]
    assert {clip.uploader for clip in lists[0]} == {"s0", "s1"}


@pytest.mark.parametrize(
    "members",
    [
        {"../escaped": b"x"},
        {"a/../../escaped": b"x"},
        {"..\\escaped": b"x"},
        {"link": "..", "link/escaped": b"x"},
    ],
)
def test_an_archive_cannot_write_outside(tmp_path, members):
    (tmp_path / "a.tgz").write_bytes(tar_bytes(members))
    with pytest.raises(InputError, match="unsafe"):
        unpack(tmp_path / "a.tgz", tmp_path / "inside")
    assert not list(tmp_path.rglob("*escaped"))


def test_an_archives_table_cannot_name_files_outside(tmp_path, cry_wav):
    (tmp_path / "a.tgz").write_bytes(tar_bytes({"a.csv": f"path,label\n{cry_wav},x".encode()}))
    with pytest.raises(InputError, match="outside"):
        api.download(source="a.tgz")


def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.wav", bytes(300 << 20))
    with pytest.raises(InputError, match="past the limits"):
        unpack(tmp_path / "a.zip", tmp_path / "inside")
    assert not (tmp_path / "inside/zeros.wav").exists()


def test_a_cut_off_archive_is_named(tmp_path):
    whole = tar_bytes({"a.wav": save(tmp_path / "a.wav", tone(hertz=441.3)).read_bytes()})
    (tmp_path / "a.tgz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="not a whole"):
        api.download(source="a.tgz")
