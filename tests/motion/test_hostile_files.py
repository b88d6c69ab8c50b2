import gzip
import io
import json
import os
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import torch

from surefoot.motion import Motion, load, load_all

from .bodies import SPARSE, rig, walk, z_up
from .documents import Gltf, acclaim, deepmimic

BILLION = 10**9
CAPPED = """
import resource, sys
from surefoot.motion import load
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        sys.exit(f"{path} was read as {load(path)}")
    except ValueError as error:
        print(error)
"""


def saved(save, *args, **options):
    file = io.BytesIO()
    save(file, *args, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """One small file of each format."""
    folder, (asf, amc) = tmp_path_factory.mktemp("samples"), acclaim(5)
    (folder / "walk.asf").write_text(asf)
    texts = {"bvh": rig(SPARSE).bvh(), "amc": amc, "txt": deepmimic(), "gltf": Gltf(rig(SPARSE)).walk().text()}
    for suffix, text in texts.items():
        (folder / f"walk.{suffix}").write_text(text)
    (folder / "walk.bvh.gz").write_bytes(gzip.compress(texts["bvh"].encode()))
    for suffix in ("glb", "npz"):
        Motion.from_positions(z_up(walk(4)), 30).save(folder / f"walk.{suffix}")
    np.save(folder / "walk.npy", {"motion": walk(4).astype(np.float16)})
    (folder / "walk.pkl").write_bytes(pickle.dumps({"poses": np.zeros((4, 66), np.int8)}))
    (folder / "walk.pickle").write_bytes(pickle.dumps({"joints": torch.tensor(walk(4)).half()}))
    (folder / "walk.json").write_text(json.dumps({"poses": [[0] * 66] * 4, "trans": [[0, 1, 0]] * 4}))
    for suffix, zipped in (("pt", True), ("pth", False)):
        torch.save(torch.tensor(walk(4)).half(), folder / f"walk.{suffix}", _use_new_zipfile_serialization=zipped)
    return folder


FORMATS = ["bvh", "bvh.gz", "amc", "txt", "gltf", "glb", "npz", "npy", "pkl", "pickle", "json", "pt", "pth"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_truncated_file_is_refused(samples, suffix):
    data, path = (samples / f"walk.{suffix}").read_bytes(), samples / f"cut.{suffix}"
    assert load(samples / f"walk.{suffix}").duration > 0
    for share in (0, 0.003, 0.1, 0.35, 0.6, 0.9, 0.98):
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(ValueError, match="cut"):
            load(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_mutated_file_is_refused_or_is_a_finite_motion(samples, suffix):
    data, path = (samples / f"walk.{suffix}").read_bytes(), samples / f"mutated.{suffix}"
    random, refused = np.random.default_rng(0), 0
    for _ in range(30):
        at = int(len(data) * random.random() ** 3)  # mostly in the header
        path.write_bytes(data[:at] + random.bytes(1) + data[at + random.integers(2) :])
        try:
            assert all(np.isfinite(motion.positions).all() for motion in load_all(path))
        except ValueError:
            refused += 1
    assert refused > 5


def test_a_pickle_that_names_anything_else_is_refused_and_not_run(written, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    class Storage:
        def __reduce__(self):
            return torch.storage._load_from_bytes, (files["a.pth"],)

    content = {"motion": Call()}
    files = {"a.pkl": pickle.dumps(content), "a.npy": saved(np.save, content), "a.npz": saved(np.savez, **content)}
    files["a.pt"] = saved(lambda file: torch.save(content, file))
    files["a.pth"] = saved(lambda file: torch.save(content, file, _use_new_zipfile_serialization=False))
    files["tensor.pkl"] = pickle.dumps({"motion": Storage()})
    files["joblib.pkl"] = zlib.compress(files["a.pkl"])
    for name, data in files.items():
        with pytest.raises(ValueError, match=r"mkdir, which is not on the allow-list"):
            load(written(name, data))
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_small_files_that_claim_much_are_refused_under_a_memory_cap(written):
    def gltf(**changes):
        document = Gltf(rig(SPARSE)).walk()
        document.document["accessors"][0] = document.document["accessors"][0] | changes
        if changes.get("bufferView", 0) is None:
            del document.document["accessors"][0]["bufferView"]
        return document.text()

    def zipped(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("joints.npy", bytes(2**27))

    long, nested, header = Gltf(rig(SPARSE)), [], {"descr": "<f4", "fortran_order": False, "shape": (BILLION, 22, 3)}
    long.animate("Ages", {(0, "translation"): ([0, BILLION], long.accessor(np.eye(3)[:2]), "LINEAR")})
    for _ in range(9):
        nested = [nested] * 200
    bvh = rig(SPARSE).bvh()
    files = {
        "frames.bvh": bvh.replace("Frames: 24", f"Frames: {BILLION}"),
        "many.bvh": bvh.replace("Frames: 24", "Frames: 1000000"),
        "deep.bvh": bvh.replace("JOINT", "JOINT a {\n" * 10**5 + "JOINT", 1),
        "bomb.bvh.gz": gzip.compress(bytes(2**24)) * 200,
        "count.gltf": gltf(count=BILLION),
        "zeros.gltf": gltf(count=BILLION, bufferView=None),
        "long.gltf": long.text(),
        "deep.gltf": "[" * 10**6,
        "long.txt": deepmimic((0.05, 0.05, 0.05, BILLION, 0)),
        "shape.npy": saved(np.lib.format.write_array_header_1_0, header),
        "empty.npy": saved(np.lib.format.write_array_header_1_0, header | {"shape": (BILLION, 0, 22, 3)}),
        "empty.pkl": pickle.dumps({"poses": np.zeros((BILLION, 0, 72))}),
        "bomb.npz": saved(zipped),
        "bomb.pkl": zlib.compress(bytes(2**27)),
        "memo.pkl": b"\x80\x04Nr" + struct.pack("<I", BILLION) + b".",
        "bytes.pkl": b"\x80\x05\x96" + struct.pack("<Q", 9 * BILLION) + b".",
        "array.pkl": b"cnumpy\nndarray\n(I9000000000\ntR.",
        "nested.pkl": pickle.dumps(nested),
        "nested_poses.pkl": pickle.dumps({"poses": nested}),
        "expanded.pt": saved(lambda file: torch.save(torch.zeros(1).expand(BILLION, 22, 3), file)),
    }
    paths = [written(name, content) for name, content in files.items()]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    child = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, env=environment)
    assert child.returncode == 0, child.stdout + child.stderr
    assert len(child.stdout.splitlines()) == len(files)
