import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from typing_extensions import TypeAliasType

from engine.analysis.validation.response import scoring_data, standard_scores
from engine.base.errors import Problem, Stopped
from engine.base.progress import watched_by
from projects.document import Project
from projects.storage import (
    FORMAT_VERSION,
    ChangedOnDisk,
    load_project,
    save_project,
    update_project,
)
from projects.storage.codec import Decoder
from tests.projects.whole_project import FORMATS, assert_same
from tests.samples import dataset_of, linear_plant

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")
SMALL = Project().added(dataset_of(*linear_plant()))


@pytest.fixture
def path(tmp_path):
    save_project(SMALL, saved := tmp_path / "p.h5")
    return saved


def in_child(script, *arguments):
    command = [sys.executable, "-m", "tests.projects.mishaps", script, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_everything_comes_back_and_predicts_bit_for_bit(project, tmp_path):
    save_project(project, tmp_path / "p.h5")
    opened = load_project(tmp_path / "p.h5")[0]
    assert_same(project, opened)
    for saved in opened.models:
        data = scoring_data(saved.pipeline, saved.dataset, saved.model.targets)
        early = saved.trained.before_refit
        for model, use in (
            (saved.model, "test"),
            (early[0] if early else saved.model, "validation"),
        ):
            again = [score for score in standard_scores(model, data) if score.use == use]
            assert again and again == [score for score in saved.scores if score.use == use]
    assert opened.models[0].dataset is opened.datasets[0]
    assert opened.models[2].dataset.runs[0].values is opened.datasets[0].runs[0].values


def test_a_file_that_grew_item_by_item_opens_with_and_without_its_index(project, tmp_path):
    path = tmp_path / "p.h5"
    for shelf in vars(project).values():
        for item in shelf:
            update_project(path, lambda own, item=item: own.added(item))
    assert_same(project, load_project(path)[0])
    save_project(project, at_once := tmp_path / "at once.h5")
    assert path.stat().st_size < 1.2 * at_once.stat().st_size
    path.write_bytes(path.read_bytes()[:-1])
    assert_same(project, load_project(path)[0])


def test_adding_an_item_neither_walks_nor_writes_the_others(project, tmp_path, monkeypatch):
    save_project(project, path := tmp_path / "p.h5")
    written = []
    monkeypatch.setattr("projects.storage.reading.read_tree", None)
    monkeypatch.setattr("projects.storage.hdf5.write_scalar", lambda *args: written.append(args))
    update_project(path, lambda own: own.added(own.models[0]))
    assert 0 < len(written) < 15


def test_plain_h5py_reads_the_documented_places(project, tmp_path):
    save_project(project, tmp_path / "p.h5")
    with h5py.File(tmp_path / "p.h5") as file:
        assert file.attrs["format_version"] == FORMAT_VERSION
        assert file["datasets/0"].attrs["name"].decode() == "Wärme/1"
        assert file["datasets/0/runs/0/values"].shape == (500, 2)
        fitted = file["models/0/trained/model/predictors/0/fitted"]
        assert fitted["form/experts"].shape == fitted["codebook/prototypes"].shape == (4, 4)


@pytest.mark.parametrize("sample", sorted(FORMATS.glob("version-*.h5")), ids=lambda path: path.stem)
def test_a_file_of_each_released_format_opens_whole(sample):
    opened = load_project(sample)[0]
    counts = {"version-1": [1, 6, 1, 1], "version-2": [1, 8, 1, 1], "version-3": [1, 12, 1, 3]}
    assert [len(own) for own in vars(opened).values()] == counts[sample.stem]
    for saved in opened.models:
        again = standard_scores(
            saved.model, scoring_data(saved.pipeline, saved.dataset, saved.model.targets)
        )
        for stored, now in zip(saved.scores, again, strict=True):
            if not (saved.trained.before_refit and stored.use == "validation"):
                assert now.rmse == pytest.approx(stored.rmse, rel=1e-6)


def test_a_log_is_stored_once_however_it_is_read_marked_or_ordered(tmp_path):
    def read():
        signals = np.random.default_rng(0).normal(size=(20_000, 3))
        return dataset_of(signals[:, :2], signals[:, 2], names=["a", "b", "c"])

    save_project(Project().added(read()), path := tmp_path / "p.h5")
    alone = path.stat().st_size
    variants = [
        read().with_roles(["c", "a"], ["b"]),
        read().with_run(0, read().runs[0].split(100, 100)),
        read().with_roles(["b"], ["a"]),
    ]
    for variant in variants:
        project = update_project(path, lambda own, variant=variant: own.added(variant))
    assert path.stat().st_size < 1.1 * alone
    assert_same(project, load_project(path)[0])
    with h5py.File(path) as file:
        for stored in file["datasets"].values():
            names = [stored[f"channels/{column}"].attrs["name"] for column in range(3)]
            assert names == [b"a", b"b", b"c"]
            assert np.array_equal(stored["runs/0/values"], read().runs[0].values)


@given(st.text(), arrays(float, st.tuples(st.integers(1, 700), st.just(2))))
def test_any_text_and_numbers_come_back(tmp_path_factory, text, values):
    dataset = dataset_of(values[:, 0], values[:, 1], names=[f"{text}a", f"/{text}b"])
    project, path = Project().added(dataset), tmp_path_factory.mktemp("any") / "p.h5"
    save_project(project, path)
    assert_same(project, load_project(path)[0])


def test_damage_anywhere_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(0, len(whole), 150):
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        zeroed = whole[:place] + bytes(len(whole[place : place + 9000])) + whole[place + 9000 :]
        for damaged in (flipped, zeroed, whole[:place]):
            path.write_bytes(damaged)
            try:
                assert_same(SMALL, load_project(path)[0])
            except Problem:
                refused += 1
            assert path.read_bytes() == damaged
    assert refused > 300


@pytest.mark.parametrize(
    ("broken", "indexed", "cause"),
    [
        ("project_file.Decoder.decode", True, "the file is intact"),
        ("reading.migrate", False, "the file is intact"),
        ("reading.read_tree", False, "Keep the file"),
    ],
)
def test_a_fault_of_ours_is_not_called_damage(path, monkeypatch, broken, indexed, cause):
    def fail(*_):
        raise ValueError("a library has changed")

    if not indexed:
        path.write_bytes(path.read_bytes()[:-1])
    monkeypatch.setattr(f"projects.storage.{broken}", fail)
    with pytest.raises(Problem, match=cause) as raised:
        load_project(path)
    assert "damaged" not in str(raised.value)


def test_a_file_that_is_cut_short_is_called_so(path):
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(Problem, match="damaged or cut short"):
        load_project(path)


def test_a_hint_may_be_the_alias_of_a_type_statement():
    """As NDArray is since numpy 2.5."""
    scalar = TypeVar("scalar")
    alias = TypeAliasType("alias", np.ndarray[tuple, np.dtype[scalar]], type_params=(scalar,))
    values = np.ones(3)
    for hint in (alias[np.float64], alias[np.float64] | None):
        assert Decoder().decode(values, hint) is values


def newer(file):
    file.attrs["format_version"] = FORMAT_VERSION + 1


def foreign(file):
    del file.attrs["format"]


def edited(file):
    file["datasets/0/runs/0/values"][3, 0] = 7


def renamed(file):
    file["datasets/0"].attrs["name"] = np.bytes_("other")


def linked(file):
    file["extra"] = h5py.ExternalLink("other.h5", "/")


def huge(file):
    file.create_dataset("extra", (10**12,), float, chunks=(100,))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (newer, "newer LocalID"),
        (foreign, "did not write"),
        (edited, "checksum"),
        (renamed, "checksum"),
        (linked, "link"),
        (huge, "limit"),
    ],
)
def test_other_files_are_refused_with_the_reason_and_left_alone(path, change, cause):
    with h5py.File(path, "r+") as file:
        change(file)
    before = path.read_bytes()
    with pytest.raises(Problem, match=cause):
        update_project(path, lambda project: project)
    assert path.read_bytes() == before


def test_a_model_whose_parts_do_not_fit_together_is_refused(project, tmp_path):
    saved = project.models[0]
    predictor = replace(saved.model.predictors[0], terms=((0, 1), (99, 1), (1, 2)))
    trained = replace(saved.trained, model=replace(saved.model, predictors=(predictor,)))
    save_project(Project(models=(replace(saved, trained=trained),)), tmp_path / "p.h5")
    with pytest.raises(Problem, match="do not fit together"):
        load_project(tmp_path / "p.h5")


def test_a_save_clears_only_its_own_abandoned_drafts(tmp_path):
    names = [".a[1].h5.0123abcd.tmp", ".a[1].h5.4567abcd.tmp", ".b.h5.0123abcd.tmp", ".a[1].h5.tmp"]
    abandoned, live, *foreign = (tmp_path / name for name in names)
    live.touch()
    for old in (abandoned, *foreign):
        old.touch()
        os.utime(old, (1e9, 1e9))
    save_project(Project(), tmp_path / "a[1].h5")
    assert set(tmp_path.iterdir()) == {tmp_path / "a[1].h5", live, *foreign}


def test_another_writers_work_is_never_overwritten(path):
    _, stamp = load_project(path)
    update_project(path, lambda project: project.added(project.datasets[0]))
    with pytest.raises(ChangedOnDisk):
        save_project(SMALL, path, stamp)
    assert [own.name for own in load_project(path)[0].datasets] == ["plant", "plant 2"]
    assert list(path.parent.iterdir()) == [path]


def test_a_stopped_save_changes_nothing(path):
    def stop(progress):
        raise Stopped

    with pytest.raises(Stopped), watched_by(stop):
        save_project(SMALL.added(SMALL.datasets[0]), path, overwrite=True)
    assert_same(SMALL, load_project(path)[0])
    assert list(path.parent.iterdir()) == [path]


@posix
def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link.h5")).symlink_to(path)
    update_project(link, lambda project: project.removed(project.datasets[0]))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert not load_project(path)[0].datasets


@posix
def test_a_hundred_kills_during_saves_leave_a_whole_file(path):
    interrupted = int(in_child("kill", path))
    assert interrupted > 50


@posix
@pytest.mark.parametrize(
    ("mishap", "cause"), [("full", "File too large"), ("read-only", "read-only")]
)
def test_a_full_disk_or_a_read_only_folder_leaves_the_file_whole(path, mishap, cause):
    assert cause in in_child(mishap, path)
    assert_same(SMALL, load_project(path)[0])
    assert list(path.parent.iterdir()) == [path]
