import re
from functools import partial
from pathlib import Path

import openpyxl
import polars as pl
import typer
from fastapi.testclient import TestClient

from firtad.cli import app, listening
from firtad.tables.reading import read_table

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / "guide.md").read_text(), re.DOTALL))


def verdict_on(id):
    return "anomaly" if id in pl.read_csv("answers.csv")["claim_id"] else "normal"


def fill_in(path):
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=2):
        row[9].value = verdict_on(row[1].value)
    book.save(path)


def review_one(capsys, web_app, socket):
    client = TestClient(web_app, base_url=re.search(r"http://\S+", capsys.readouterr().err)[0])
    id = client.get("/state").json()["suspect"]["id"]
    client.post("/answer", json={"id": id, "answer": verdict_on(id)}).raise_for_status()


def test_the_guide_runs_as_written(tmp_path, monkeypatch, capsys, firtad):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(listening, "run_server", partial(review_one, capsys))
    for line in blocks("sh").replace("\\\n", "").splitlines():
        program, arguments = line.split(" ", 1)
        if program == "cd":
            monkeypatch.chdir(arguments)
            continue
        done = firtad(arguments + (" --port 0" if arguments.startswith("review") else ""))
        assert ("Judging by" in done.out) == (arguments.startswith("scan") and "--verdicts" in arguments)
        if "--out week1.xlsx" in arguments:
            fill_in("week1.xlsx")
    exec(blocks("python"), {})
    first, second, third = (set(read_table(f"week{week}.xlsx").frame["claim_id"]) for week in (1, 2, 3))
    assert not first & (second | third)
    assert sum(verdict_on(id) == "anomaly" for id in second) >= 10  # chance is 1
    assert read_table("week1.xlsx").frame["claim_id"][0] in Path("week1.html").read_text(encoding="utf-8")
    assert len(pl.read_csv("review.csv")) == 1
    assert len(pl.read_csv("scores.csv")) == 6000


def test_the_reference_names_every_option():
    reference, commands = (DOCS / "cli.md").read_text(), typer.main.get_command(app).commands
    options = {name for job in ("scan", "score", "review") for item in commands[job].params for name in item.opts}
    assert {name for name in options if name.startswith("--")} == set(re.findall(r"--[a-z][a-z-]*", reference))
