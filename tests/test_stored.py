"""Stored files that the other tests do not open. Each value is the one that was written."""

import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest

import surefoot.envs  # noqa: F401
from surefoot.metrics import LabelSet, Scorer
from surefoot.metrics.jobs.journal import Journal
from surefoot.metrics.scorer.network import Size, load_checkpoint
from surefoot.metrics.scorer.training.data import labelled
from surefoot.metrics.scorer.training.trainer import Settings, train
from surefoot.motion import load
from surefoot.native import Rig

from .stored import STORED

BARE = Size(width=2, depth=1, heads=1, mlp_ratio=1, latent=2, hidden=2, frames=4)
SMALL = Size(6, 66, width=2, depth=1, heads=1, mlp_ratio=1, latent=2, hidden=2, outputs=2, reach=2, sides=2)


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
def test_a_written_motion_is_the_one_that_was_stored_as_numbers(suffix):
    written, stored = load(STORED / f"walk_1.{suffix}"), load(STORED / "walk_1.npz")
    assert written.fps == stored.fps
    assert written.positions == pytest.approx(stored.positions, abs=1e-3)


def test_a_written_rig():
    rig = Rig.load(STORED / "stool_1.xml")
    assert (rig.body_names, rig.nu, rig.dt) == (["seat", "front", "left", "right"], 6, 0.005)
    assert rig.bodies[0].inertial.mass == pytest.approx(500 * 0.4 * 0.3 * 0.06)


def test_an_environments_state_goes_on_as_it_did():
    stored = pickle.loads((STORED / "state_1.pickle").read_bytes())
    envs = gym.make_vec("surefoot/Stand-v0", 1, rig=STORED / "stool_1.xml")
    envs.set_state(stored["state"])
    assert envs.step(np.ones((1, 6)))[0] == pytest.approx(stored["next"], abs=1e-4)  # processors round differently


def test_a_jobs_journal():
    ((row,),) = Journal(STORED / "scores_1.csv.progress").held.values()
    assert (row["file"], row["status"]) == ("walk_1.npz", "ok")


def test_a_jobs_journal_of_version_2():
    (row,) = Journal(STORED / "scores_2.csv.progress").held.values()
    assert (row["file"], row["status"], row["seconds"]) == ("walk_1.npz", "ok", 0.1)


def test_a_label_set_of_version_2():
    (label,) = LabelSet(STORED / "walks_2.labels")
    assert label.motion.positions == pytest.approx(load(STORED / "walk_1.npz").positions, abs=1e-6)
    assert (label.motion.notes, label.effort, label.tags["file"]) == (("Made of sines.",), "fast", "stored/walk_1.npz")


def test_a_label_set_of_version_3_has_errors_by_joint_and_an_older_one_has_none():
    (label,), (older,) = (LabelSet(STORED / f"walks_{version}.labels") for version in (3, 2))
    assert label.errors_mm.shape == label.motion.positions.shape[:2] and older.errors_mm is None
    assert label.errors_mm.mean(axis=1) == pytest.approx(label.frame_errors_mm, rel=1e-5)


def test_a_scorers_training_goes_on_from_its_first_epoch(tmp_path):
    shutil.copy(STORED / "training_1.progress", tmp_path / "a.safetensors.progress")
    data = labelled(LabelSet(STORED / "walks_1.labels"))
    assert [own["epoch"] for own in train(data, tmp_path / "a.safetensors", Settings(SMALL, epochs=2))] == [2]
    assert Scorer(tmp_path / "a.safetensors").network.size == SMALL


def test_a_checkpoint_in_the_papers_layout():
    assert all((own == 0.25).all() for own in load_checkpoint(STORED / "paper_1.pth", BARE).parameters())
