import hashlib
import pickle

import numpy as np
import pytest

from firtad import Detector, FirtadError, load
from firtad.model.storage import to_bytes


@pytest.mark.filterwarnings("ignore::firtad.FirtadWarning")
@pytest.mark.parametrize(("preset", "labels"), [("default", 30), ("default", 0), ("paper", 30)])
def test_a_reloaded_model_is_the_same_model(table, tmp_path, preset, labels):
    frame, known, _ = table(labels=labels)
    fitted = Detector(preset=preset).fit(frame, known)
    fitted.save(tmp_path / "m.firtad")
    loaded = load(tmp_path / "m.firtad")
    np.testing.assert_array_equal(loaded.decision_function(frame), fitted.decision_function(frame))
    np.testing.assert_array_equal(loaded.p_values(frame), fitted.p_values(frame))
    assert to_bytes(loaded.model_) == to_bytes(fitted.model_)
    assert [path.name for path in tmp_path.iterdir()] == ["m.firtad"]


@pytest.mark.parametrize("seed", range(20))
def test_any_changed_or_lost_byte_is_refused(detector, tmp_path, seed):
    content, random = bytearray(to_bytes(detector.model_)), np.random.default_rng(seed)
    at = random.integers(len(content) if seed > 8 else 90)
    content[at] ^= 1 << random.integers(8)
    (tmp_path / "m").write_bytes(content if seed % 2 else content[:at])
    with pytest.raises(FirtadError, match=r"damaged|not a firtad model|has format"):
        load(tmp_path / "m")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a firtad model"),
        (pickle.dumps({"a": 1}), "not a firtad model"),
        (b"firtad model 3 sha256 " + b"0" * 64 + b"\n", "format 3.*Upgrade"),
        (b"firtad model 1 sha256 " + hashlib.sha256(b"junk").hexdigest().encode() + b"\njunk", "damaged"),
    ],
)
def test_foreign_and_newer_files_are_refused(tmp_path, content, message):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(FirtadError, match=message):
        load(tmp_path / "m")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FirtadError, match="absent"):
        load(tmp_path / "absent")
