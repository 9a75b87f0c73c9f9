import shlex
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

from firtad.cli import main
from firtad.cli.listening import listening
from firtad.examples.claims import synthetic_claims
from firtad.examples.files import write_example
from firtad.review import queue
from firtad.review.app import review_app
from firtad.review.verdict_file import VerdictFile
from firtad.tables.source import Source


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


@pytest.fixture
def page(browser):
    with browser.new_context(has_touch=True) as context:
        faults = []
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield context.new_page()
    assert not faults


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a review in this process, whose rankings take no time. Gives it and its address."""

    def start(table, result, older=()):
        monkeypatch.setattr(queue, "scan", lambda *given, **options: result)
        review = queue.Review(Source(table), VerdictFile(Path("verdicts.csv"), result.id), older)
        server = uvicorn.Server(uvicorn.Config(review_app(review, "secret"), log_level="warning"))
        socket = stack.enter_context(listening("127.0.0.1", 0))
        (thread := threading.Thread(target=server.run, args=([socket],))).start()
        for last in (review.wait, thread.join, lambda: setattr(server, "should_exit", True)):
            stack.callback(last)
        return review, f"http://127.0.0.1:{socket.getsockname()[1]}/secret/"

    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield start
