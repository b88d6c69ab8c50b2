"""Damage good input at random, and judge what each parser makes of it. The tests run a few cases; for more:

python -m tests.fuzz [--seconds 300] [--seed 0] [mjcf bvh amc asf gltf glb fbx csv server client]

A case fails on any error but the documented one, if it takes PATIENCE seconds, or if its result is wrong: MuJoCo must
step a rig as it steps the file. Motion formats have no such judge, so each kind of damage that changed a motion without
a refusal is printed, to be read.
"""

import argparse
import faulthandler
import itertools
import json
import logging
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import mujoco
import numpy as np

from surefoot.envs import RemoteEnv
from surefoot.motion import Motion, load
from surefoot.motion.robot import load_robot_motion, save_robot_motion
from surefoot.native import Rig

from .envs import test_remote as remote
from .motion.bodies import SPARSE, rig, walk, z_up
from .motion.documents import Fbx, Gltf, acclaim
from .motion.robot.robots import humanoid, robot_walk
from .native.peers import assert_written_faithfully
from .native.rigs import GYM

PATIENCE = 20
NUMBER = rb"-?\d+\.?\d*(?:e-?\d+)?"
WORD = re.compile(NUMBER + rb"|\w+|\S")
ODD = b"0 -0 1 -1 2 3 7 0.5 -0.5 90 1e-4 1e9 1e39 1e999 4294967296 nan inf 1,5 1_0 0x1 1.5.2 - . 1e true null [] {}"
ODD += ' "" é \u2212 \u0663 \0'.encode()


def damage(data, rng, words, times):
    for _ in range(times):
        lines, kind = data.splitlines(keepends=True) or [b""], rng.randrange(9)
        at, other = rng.randrange(len(lines)), rng.choice(lines)
        line, word = lines[at], rng.choice(rng.choice([ODD.split(), words]))
        start, end = rng.choice([own.span() for own in WORD.finditer(line)] or [(0, 0)])
        place = rng.randint(0, len(line))
        lines[at] = [
            b"",
            other + line,
            other,
            line[:start] + line[end:],
            line[:start] + word + b" " + line[start:],
            *[line[:start] + word + line[end:]] * 2,
            line[:place] + rng.randbytes(rng.randrange(3)) + line[place + rng.randrange(3) :],
            line[:place],
        ][kind]
        data = b"".join(lines)
    return data


def words_of(data):
    return sorted(set(WORD.findall(data)))


@contextmanager
def mjcf(folder):
    own = [Path(__file__).parent / "native" / name for name in ("sample.xml", "walker.xml", "walker.urdf")]
    seeds = [path.read_bytes() for path in (*GYM.values(), *own * 3)]
    seen = sorted({pair for seed in seeds for pair in re.findall(rb'(\w+)="([^"]{,40})"', seed)})
    plain = b"true|false|auto|disable|0|1|2|0.5|-1|0 1|-0.2 0.3|0.1 0.2 0.3".split(b"|")
    rows = re.findall(rb"(\w+) \(.\)([\w\s]*?)(?=\w+ \(|\Z)", mujoco.mj_printSchema(False, False).encode())
    attributes = {tag.removeprefix(b"world"): names.split() for tag, names in reversed(rows)}
    mujoco.set_mju_user_warning(lambda text: None)

    def with_attribute(data, rng):
        tag = rng.choice(list(re.finditer(rb"<(\w+)", data)))
        name = rng.choice(attributes.get(tag[1]) or [b"name"])
        values = [value for own, value in seen if own == name and rng.random() < 0.8] or plain
        return data[: tag.end()] + b' %s="%s"' % (name, rng.choice(values)) + data[tag.end() :]

    def case(rng):
        seed = data = rng.choice(seeds)
        for _ in range(rng.randrange(3)):
            data = with_attribute(data, rng)
        (path := folder / "case.xml").write_bytes(damage(data, rng, words_of(seed), data == seed or rng.random() < 0.2))
        try:
            ours = Rig.load(path)
        except ValueError:
            return "refused"
        assert_written_faithfully(ours)
        if b"<robot" in seed:  # to which we add a floor and motors
            return "read"
        try:
            theirs = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            return f"read, but not by MuJoCo: {re.sub(r'''.[0-9]+|'.*''', '', str(error).splitlines()[0])}"
        if not ours.notes:
            assert_written_faithfully(ours, theirs, 1e-4, states=2)
        return "read"

    yield case


@contextmanager
def motion(suffix, folder):
    (asf, amc), path = acclaim(6), folder / f"case.{suffix.replace('asf', 'amc')}"
    document = json.dumps(json.loads(Gltf(rig(SPARSE)).walk(frames=slice(6)).text()), indent=0)
    texts = {"bvh": rig(SPARSE).bvh(), "asf": asf, "amc": amc, "gltf": document, "fbx": Fbx(rig(SPARSE)).walk().text()}
    for kind, text in texts.items():
        (folder / f"case.{kind}").write_text(text)
    Motion.from_positions(z_up(walk(6)), 30).save(folder / "case.glb")
    target = folder / f"case.{suffix}"
    seed, clean = target.read_bytes(), load(path)
    words = words_of(seed)

    def case(rng):
        times = rng.choice([1, 1, 1, 2, 5])
        target.write_bytes(data := damage_in_place(seed, rng) if suffix == "glb" else damage(seed, rng, words, times))
        try:
            found = load(path)
        except ValueError:
            return "refused"
        assert np.isfinite(found.positions).all() and found.fps > 0
        if found.positions.shape == clean.positions.shape and np.allclose(found.positions, clean.positions, atol=1e-6):
            return "read"
        change = suffix != "glb" and times == 1 and found.notes == clean.notes and kind_of_change(seed, data)
        return f"changed: {change}" if change else "read"

    yield case


@contextmanager
def robot_table(folder):
    seeds, path = [], folder / "case.csv"
    for layout in ("lafan1", "bones"):
        save_robot_motion(robot_walk().excerpt(0, 0.1 if layout == "bones" else 0.3), path, layout)
        seeds.append(b"".join(path.read_bytes().splitlines(keepends=True)[:7]))

    def case(rng):
        seed = rng.choice(seeds)
        path.write_bytes(damage(seed, rng, words_of(seed), rng.choice([1, 1, 2, 5])))
        try:
            found = load_robot_motion(path, humanoid())
        except ValueError:
            return "refused"
        assert np.isfinite(found.positions).all() and found.fps > 0
        return "read"

    yield case


def damage_in_place(data, rng):
    """So that a binary file's lengths mostly stay true."""
    at = rng.randrange(rng.choice([24, len(data), *[data.index(b"BIN\0")] * 6]))
    start, end = re.compile(NUMBER + rb"|\w+|\Z").search(data, at).span()
    return data[:start] + rng.choice([*ODD.split(), rng.randbytes(9)]).ljust(end - start)[: end - start] + data[end:]


def kind_of_change(before, after):
    """Empty where only a number's value changed."""
    one, other = (re.sub(NUMBER, b"0", own).splitlines() for own in (before, after))
    changes = [own for own in SequenceMatcher(None, one, other).get_opcodes() if own[0] != "equal"]
    kind = " ".join(f"{one[a:b]} to {other[c:d]}" for _, a, b, c, d in changes)
    return re.sub(r"(0 )+", "0.. ", kind)[:150]


@contextmanager
def server(folder):
    frames = [remote.HELLO, remote.RESET, remote.STEP, remote.CLOSE]

    def case(rng):
        sent = [*frames[:2], *rng.choices(frames, [1, 3, 9, 1], k=rng.randrange(4))]
        at = rng.randrange(len(sent))
        sent[at] = damage_frame(sent[at], rng)
        answers = remote.answers(running, b"".join(sent))
        assert re.fullmatch("(25*)?6?", "".join(str(kind) for kind, _ in answers)) and answers
        for payload in (payload for kind, payload in answers if kind == 5):
            result = np.frombuffer(payload, running.welcome.formats()[5])
            assert np.isfinite(result["observations"]).all() and np.isfinite(result["rewards"]).all()
        assert rng.random() < 0.95 or remote.still_serves(running)
        return "refused" if answers[-1][0] == 6 and b"after 0 of 12" not in answers[-1][1] else "read"

    with remote.serving(PATIENCE) as running:
        yield case


@contextmanager
def client(folder):
    with remote.serving(PATIENCE) as running:
        (_, welcome), *results = remote.answers(running, remote.HELLO + remote.RESET + remote.STEP + remote.CLOSE)
    frames = [
        remote.frame(2, json.dumps(json.loads(welcome), indent=0).encode()),
        *(remote.frame(*own) for own in results),
    ]

    def case(rng):
        sent, at = frames.copy(), rng.choice([0, 0, 0, 1, 2])
        sent[at] = damage_frame(sent[at], rng)
        with (
            remote.pretending(b"".join(sent)) as address,
            suppress(ConnectionError),
            closing(RemoteEnv(address)) as envs,
        ):
            assert envs.reset()[0].shape == envs.observation_space.shape
            assert envs.step(np.zeros(envs.action_space.shape))[1].shape == (envs.num_envs,)
            return "read"
        return "refused"

    yield case


def damage_frame(frame, rng):
    """Its payload under a true header, or any of its bytes."""
    if frame[12:13] == b"{" and rng.random() < 0.7:
        return remote.frame(frame[4], damage(frame[12:], rng, words_of(frame[12:]), 1))
    at, count = int(len(frame) * rng.random() ** 2), rng.randint(1, 8)
    return frame[:at] + rng.randbytes(rng.choice([count, count, 0, 3])) + frame[at + count :]


TARGETS = {"mjcf": mjcf, **{kind: partial(motion, kind) for kind in ("bvh", "amc", "asf", "gltf", "glb", "fbx")}}
TARGETS |= {"csv": robot_table, "server": server, "client": client}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0, help="of the first case; the others count on from it")
    options, failed = parser.parse_args(), False
    logging.disable()
    for name in options.targets:
        outcomes, examples, end = Counter(), {}, time.monotonic() + options.seconds
        with tempfile.TemporaryDirectory() as folder, TARGETS[name](Path(folder)) as case:
            for seed in itertools.takewhile(lambda _, end=end: time.monotonic() < end, itertools.count(options.seed)):
                faulthandler.dump_traceback_later(PATIENCE, exit=True)
                try:
                    outcome = case(random.Random(seed))
                except Exception as error:
                    outcome, failed = f"FAILED: {' '.join(repr(error).split())[:150]}", True
                outcomes[outcome] += 1
                examples.setdefault(outcome, seed)
        print(f"{name}: {outcomes.total():,} cases")
        print(*(f"{outcomes[own]:8} (--seed {examples[own]}) {own}" for own in sorted(outcomes)), sep="\n")
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
