import shlex
import shutil
from types import SimpleNamespace

import pytest

from firtad.cli import main
from firtad.examples.claims import synthetic_claims
from firtad.examples.files import write_example


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("example"), "claims", *synthetic_claims())[0].parent


@pytest.fixture
def demo(example_folder, tmp_path, monkeypatch):
    """The working folder holds the example's files, with the table as claims.csv."""
    shutil.copytree(example_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "synthetic_claims.csv").rename(tmp_path / "claims.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def firtad(capsys):
    """Runs a command line in this process, and checks its exit status."""

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run
