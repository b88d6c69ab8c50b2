"""The TCP server and its client. Frames are made here from docs/protocol.md, not by the code under test."""

import json
import socket
import struct
import threading
import time
from contextlib import closing, contextmanager, suppress

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from surefoot.envs import RemoteEnv
from surefoot.envs.remote.server import Server

WORLDS, TASK, OPTIONS = 3, "surefoot/Imitate-v0", {"max_episode_steps": 5}


def frame(kind, payload=b"", length=None):
    return b"SFTP" + struct.pack("<II", kind, len(payload) if length is None else length) + payload


HELLO = frame(1, b'{"version": 1}')
RESET = frame(3, struct.pack("<3q3B", 7, 8, 9, 1, 1, 1))
STEP = frame(4, bytes(4 * WORLDS * 40))
CLOSE = frame(7)


@contextmanager
def serving(timeout):
    with Server(gym.make_vec(TASK, WORLDS, threads=1, **OPTIONS), OPTIONS, timeout=timeout) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def server():
    with serving(30) as server:
        yield server


def answers(server, data, then_drop=True):
    """The kind and the payload of each frame that the server sends before it closes."""
    with socket.create_connection(server.server_address, 30) as peer, peer.makefile("rb") as stream:
        peer.sendall(data)
        if then_drop:
            peer.shutdown(socket.SHUT_WR)
        headers = (struct.unpack("<4xII", header) for header in iter(lambda: stream.read(12), b""))
        return [(kind, stream.read(length)) for kind, length in headers]


def still_serves(server):
    return [kind for kind, _ in answers(server, HELLO + RESET + STEP + CLOSE)] == [2, 5, 5]


def test_the_client_gives_the_same_bits_as_a_local_environment(server):
    local, generator = gym.make_vec(TASK, WORLDS, **OPTIONS), np.random.default_rng(0)
    assert server.address.startswith("127.0.0.1:")
    with closing(RemoteEnv(server.address, local.layout.hash)) as remote:
        assert (remote.layout.parts, remote.layout["feet"]) == (local.layout.parts, local.layout["feet"])
        assert (remote.observation_space, remote.action_space) == (local.observation_space, local.action_space)
        assert data_equivalence(remote.reset(seed=3), local.reset(seed=3), exact=True)
        for step in range(20):
            actions = generator.normal(size=(WORLDS, 40))
            assert data_equivalence(remote.step(actions), local.step(actions), exact=True)
            if step in (8, 10):
                some = {"seed": [None, 5, 6], "options": {"reset_mask": np.array([True, True, False])}}
                assert data_equivalence(remote.reset(**some), local.reset(**some), exact=True)


def test_a_result_is_laid_out_as_the_specification_says(server):
    (_, welcome), _, (_, result) = answers(server, HELLO + RESET + STEP + CLOSE)
    local, names = gym.make_vec(TASK, WORLDS, **OPTIONS), [name for name, _ in json.loads(welcome)["info"]]
    local.reset(seed=7)
    observations, rewards, terminated, truncated, info = local.step(np.zeros((WORLDS, 40)))
    doubles = np.array([rewards, *(info[name] for name in names)], "<f8")
    assert result[16:] == b"".join(own.tobytes() for own in (doubles, observations, terminated, truncated))


def test_the_server_counts_its_waiting(server):
    with closing(RemoteEnv(server.address)) as remote:
        began = time.perf_counter()
        remote.reset()
        time.sleep(0.2)
        remote.step(remote.action_space.sample())
        assert remote.server_waited > 0.1 and 0 < remote.server_worked < time.perf_counter() - began - 0.2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "must begin with b'SFTP'"),
        (b"", "dropped the connection after 0 of 12"),
        (HELLO[:-3], "after 11 of 14 bytes of the payload of HELLO"),
        (frame(1, bytes(100_000), 2**32 - 1), "4,294,967,295 bytes, but must have at most 1,048,576"),
        (frame(1, b"\x80\x04K\x01."), "must be JSON"),
        (frame(1, b"[" * 100_000), "must be JSON"),
        (frame(1, b'{"version": 2}'), "version 2, but version 1"),
        (frame(1, b'{"version": 1, "layout_hash": "abc"}'), "layout 'abc' was asked for"),
        (STEP, "kind STEP came, but HELLO was due"),
        (HELLO + frame(99), "kind 99 came"),
        (HELLO + STEP, "Reset every world first"),
        (HELLO + RESET[:-1] + b"\0", "Reset every world first"),
        (HELLO + frame(3, struct.pack("<3q3B", 7, -2, 9, 1, 1, 1)), "seed is -2"),
        (HELLO + RESET + frame(4, bytes(8)), "STEP frame has 8 bytes, but must have 480"),
        (HELLO + RESET + STEP[:100], "after 88 of 480 bytes"),
        (HELLO + RESET + frame(4, b"\xff" * 480), "must be finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_gets_a_clear_error_and_leaves_the_server_serving(server, data, message):
    kind, text = answers(server, data)[-1]
    assert kind == 6 and message in text.decode()
    assert still_serves(server)


@given(data=st.data())
def test_any_damage_to_a_conversation_is_answered_in_order(server, data):
    damaged = bytearray(HELLO + RESET + STEP + CLOSE)
    place = data.draw(st.integers(0, 80))
    damaged[place : place + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=9))
    assert [kind for kind, _ in answers(server, damaged)] in ([6], [2, 6], [2, 5, 6], [2, 5, 5, 6], [2, 5, 5])
    assert still_serves(server)


def test_a_silent_peer_is_dropped():
    with serving(0.3) as server:
        for data in (b"", HELLO + RESET[:20]):
            assert b"The peer was silent" in answers(server, data, then_drop=False)[-1][1]
        assert still_serves(server)


def test_a_second_client_is_refused_and_the_first_goes_on(server):
    with socket.create_connection(server.server_address), closing(RemoteEnv(server.address)) as first:
        with pytest.raises(ConnectionError, match="has a client already"):
            RemoteEnv(server.address)
        with pytest.raises(ResetNeeded):
            first.step(first.action_space.sample())
        first.reset()
        with pytest.raises(ValueError, match="3 worlds with 40 motors"):
            first.step(np.zeros(40))
        assert first.step(first.action_space.sample())[0].shape == (WORLDS, 217)


@contextmanager
def pretending(data, then_drop=True):
    """The address of a server that sends `data`, whatever it is asked."""

    def answer():
        with listener.accept()[0] as peer, suppress(OSError):  # a client that refuses it leaves at once
            peer.sendall(data)
            if then_drop:
                peer.shutdown(socket.SHUT_WR)
            while peer.recv(1000):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=answer)).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 0}, "version 0"),
        ({"worlds": 10**9}, "the limit is 268,435,456"),
        ({"blocks": [["root", -1]]}, "size of root is -1"),
        ({"blocks": None}, "not valid"),
        ({"info": [["x", "object"]]}, "type of x is 'object'"),
        ({"info": [["x", "bool"], ["_x", "bool"]]}, "a name of its own"),
        ({"layout_hash": "other"}, "but 'other' came"),
    ],
)
def test_the_client_refuses_a_bad_welcome(server, changes, message):
    welcome = frame(2, json.dumps(json.loads(server.welcome.payload()) | changes).encode())
    with pretending(welcome) as address, pytest.raises(ConnectionError, match=message):
        RemoteEnv(address, server.welcome.layout_hash)


def answering(server, kind, reward=0.0, info=0.0, observation=0.0):
    """A server of one world, which sends these numbers in answer to its first STEP."""
    changes = {"worlds": 1, "blocks": [["all", 1]], "action_size": 1, "info": [["count", kind]]}
    welcome = frame(2, json.dumps(json.loads(server.welcome.payload()) | changes).encode())
    return pretending(welcome + frame(5, bytes(38)) + frame(5, struct.pack("<16xddf2x", reward, info, observation)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        *((kind, {"info": value}) for kind in ("int32", "int64", "bool") for value in (np.nan, np.inf, 0.5, 1e19)),
        ("int32", {"info": 2.0**31}),
        ("float32", {"info": 1e300}),
        ("bool", {"reward": np.nan}),
        ("bool", {"observation": -np.inf}),
    ],
)
def test_the_client_refuses_a_number_that_its_column_cannot_hold(server, kind, numbers):
    with answering(server, kind, **numbers) as address, closing(RemoteEnv(address)) as remote:
        remote.reset()
        with pytest.raises(ConnectionError, match=f"The server sent .* in {next(iter(numbers))}.* for world 0"):
            remote.step([[0]])


@pytest.mark.parametrize(("kind", "value"), [("float32", np.nan), ("float32", 0.1), ("int32", -(2**31)), ("bool", 1)])
def test_the_client_takes_a_number_that_its_column_can_hold(server, kind, value):
    with answering(server, kind, info=value) as address, closing(RemoteEnv(address)) as remote:
        remote.reset()
        np.testing.assert_array_equal(remote.step([[0]])[4]["count"], np.array([value], kind), strict=True)


def test_the_client_refuses_an_assignment_that_would_not_reach_the_server(server):
    with closing(RemoteEnv(server.address)) as remote:
        for name in ("command", "push", "comand"):
            with pytest.raises(ValueError, match=name):
                setattr(remote, name, 1)


@pytest.mark.parametrize(("then_drop", "message"), [(True, "dropped the connection"), (False, "was silent")])
def test_the_client_reports_a_server_that_stops(server, then_drop, message):
    with pretending(frame(2, server.welcome.payload()), then_drop) as address:
        remote = RemoteEnv(address, timeout=0.5)
        with pytest.raises(OSError, match=message):
            remote.reset()
        with pytest.raises(ClosedEnvironmentError):
            remote.reset()
