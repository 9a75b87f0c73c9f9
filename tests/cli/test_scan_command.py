import errno
import os
import subprocess
import sys
from pathlib import Path, PurePath
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from firtad import FirtadError, errors, load
from firtad.cli.terminal import progress_bar
from firtad.tables.reading import read_table
from firtad.triage import job

SCAN = "scan claims.csv --id claim_id --known known.txt"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_thyroid_from_a_raw_export_to_a_list_and_back(shared_data, demo, firtad):
    table = pl.read_parquet(shared_data / "tables" / "thyroid.parquet").with_row_index("case_id", 1000)
    anomalies = table.filter(pl.col("is_anomaly") == 1)["case_id"]
    known = anomalies.sample(30, seed=0)
    table.drop("is_anomaly", "kind").write_csv("table.csv")
    Path("known.txt").write_text("\n".join(map(str, known)))
    firtad("scan table.csv --id case_id --known known.txt --out top.csv --model m.firtad")
    firtad("score m.firtad table.csv --out all.csv")
    top, scores = pl.read_csv("top.csv"), pl.read_csv("all.csv")
    assert len(top) == 100
    assert not set(top["case_id"]) & set(known)
    assert len(set(top["case_id"]) & set(anomalies)) >= 60
    assert scores.columns == ["case_id", "score", "p_value", "flagged"]
    assert scores["case_id"].to_list() == table["case_id"].to_list()
    both = top.join(scores, on="case_id")
    np.testing.assert_allclose(both["score"], both["score_right"], atol=1e-5)


def test_the_terminal_shows_the_first_rows_and_a_summary(demo, firtad):
    done = firtad(f"{SCAN} --top 8 --out top.csv --model m.firtad --ignore channel --category injured --jobs 2")
    top = pl.read_csv("top.csv")
    assert all(id in done.out for id in top["claim_id"][:5])
    for text in ("6,000 rows: 25 known", "left out (ignored on request): channel", "injured, garage", "95% interval"):
        assert text in done.out
    assert done.err == "Wrote top.csv, m.firtad.\n"
    claims = pl.read_csv("claims.csv").head(300)
    claims.with_columns(pl.col("amount") * 1000).rename({"claim_id": "ref"}).write_parquet("new.parquet")
    done = firtad("score m.firtad new.parquet --id ref --reasons --out new.xlsx")
    assert "'amount' has shifted" in done.err
    assert not done.out
    scores = read_table("new.xlsx").frame
    assert scores.columns == ["ref", "score", "p_value", "flagged", "reason_1", "reason_2", "reason_3"]
    claims.drop("garage").write_csv("short.csv")
    assert "no column 'garage'" in firtad("score m.firtad short.csv --out s.csv", 2).err
    assert not Path("s.csv").exists()
    claims.clear().write_csv("none.csv")
    firtad("score m.firtad none.csv --out s.csv --reasons")
    assert pl.read_csv("s.csv").shape == (0, 7)


def test_cells_reach_the_terminal_as_plain_text(demo, firtad):
    ids = [f"[red]\x1b[2J\u202e:smile:{n}" for n in range(60)]
    pl.DataFrame({"[/id]": ids, "price [usd]\x07": [*range(0, 590, 10), 10**6]}).write_csv("odd[b].csv")
    done = firtad("scan odd[b].csv --id [/id] --top 2")
    assert r"[red]\x1b[2J\u202e:smile:59" in done.out
    assert r"price [usd]\x07" in done.out
    shown = done.out + done.err + firtad("scan '\x1b[2J[/x].csv'", 2).err
    assert "[/x].csv does not exist" in shown
    assert all(line.isprintable() for line in shown.split("\n"))


def test_the_progress_bar_shows_on_a_terminal_only(monkeypatch, capsys):
    for terminal in ("0", "1"):
        monkeypatch.setenv("TTY_COMPATIBLE", terminal)
        monkeypatch.setenv("TERM", "xterm")
        with progress_bar() as show:
            show("Learning", 30, 120)
        assert ("25%" in capsys.readouterr().err) == (terminal == "1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SCAN} --out claims.csv", "is an input"),
        (f"{SCAN} --out ./known.txt", "is an input"),
        (f"{SCAN} --model claims.csv", "is an input"),
        (f"{SCAN} --verdicts week1.csv --out week1.csv", "is an input"),
        (f"{SCAN} --out week1.csv", "holds filled-in verdicts"),
        (f"{SCAN} --report week1.csv", "holds filled-in verdicts"),
        (f"{SCAN} --model a.html --report a.html", "Two outputs"),
        (f"{SCAN} --out new/top.csv", "does not exist"),
        (f"{SCAN} --out .", "is a folder"),
        (f"{SCAN} --out {'x' * 300}.csv", "too long"),
        (f"{SCAN} --out top.pdf", "Use .csv"),
        (f"{SCAN} --model answers.csv", "named like a table"),
        (f"{SCAN} --report answers.csv", "must end in .html"),
        (f"{SCAN} --out answers.csv", "not a list or a file of scores that firtad wrote"),
        (f"{SCAN} --model page.html", "not a model that firtad wrote"),
        (f"{SCAN} --report page.html", "not a report that firtad wrote"),
        ("score m.firtad answers.csv --out claims.csv", "would destroy it"),
        ("export m.firtad --onnx claims.csv", "named like a table"),
        ("export m.firtad --onnx page.html", "not an ONNX export that firtad wrote"),
        ("export m.firtad --onnx week1.csv", "holds filled-in verdicts"),
        (f"{SCAN} --top many", "--top"),
        (f"{SCAN} --effort 0", "effort"),
        (f"{SCAN} --alert-rate 5", "alert rate"),
        (f"{SCAN} --preset best", "no preset"),
        (f"{SCAN} --encoding klingon", "no encoding"),
        (f"{SCAN} --verdicts week2.csv", "week2.csv does not exist"),
        (f"{SCAN} --verdicts week2.xlsx", "week2.xlsx does not exist"),
        ("scan claims.csv --known known.txt", "needs --id"),
        ("scan claims.csv --label cover", "--anomaly"),
        ("score claims.csv claims.csv --out all.csv", "not a firtad model"),
        ("score m.firtad claims.csv --out claims.csv", "is an input"),
        ("score m.firtad claims.csv --out week1.csv", "holds filled-in verdicts"),
        ("review claims.csv --id claim_id --verdicts claims.csv --port 0", "is an input"),
        ("review claims.csv --id claim_id --verdicts new/v.csv --port 0", "does not exist"),
        ("example claims.csv", "Cannot use the folder"),
    ],
)
def test_a_mistake_gets_one_message_before_any_fit(line, message, demo, firtad, monkeypatch):
    monkeypatch.delattr(job, "Learning")
    Path("week1.csv").write_text("claim_id,verdict\nCL-20001,normal\n")
    Path("page.html").write_text("<title>My own page</title>")
    before = files(demo)
    done = firtad(line, 2)
    assert message in done.err
    assert done.err.count("\n") == 1
    assert not done.out
    assert files(demo) == before


@pytest.mark.parametrize(("fault", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt, 130)])
def test_a_full_disk_or_ctrl_c_leaves_earlier_files_whole(fault, status, demo, firtad, monkeypatch):
    def fail(descriptor):
        raise fault

    firtad("scan claims.csv --top 1 --out top.csv --model m.firtad")
    before = files(demo)
    monkeypatch.setattr(os, "fsync", fail)
    firtad("scan claims.csv --top 2 --out top.csv --model m.firtad", status)
    firtad("score m.firtad claims.csv --out top.csv", status)
    assert files(demo) == before


def test_the_example_is_repeatable_and_spares_the_users_files(demo, firtad):
    assert "firtad scan new/synthetic_claims.csv" in firtad("example new").err
    assert Path("new/synthetic_claims.csv").read_bytes() == Path("claims.csv").read_bytes()
    firtad("example new")
    Path("new/known.txt").write_text("mine")
    assert "is not the example's" in firtad("example new", 2).err


def test_a_missing_extra_is_named(demo, firtad, monkeypatch):
    monkeypatch.delitem(sys.modules, "firtad.review.app", raising=False)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert "[serve]" in firtad("review claims.csv --id claim_id --verdicts v.csv --port 0", 2).err


def modules_loaded_by(line):
    script = "import atexit, sys, firtad.cli; atexit.register(lambda: print(*sys.modules)); firtad.cli.main()"
    done = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "typer" in loaded
    return loaded


def test_help_waits_for_no_heavy_library():
    assert not modules_loaded_by("--help") & {"torch", "polars", "numpy", "rich", "sklearn", "fastapi"}


def test_score_loads_only_what_it_needs(demo, firtad):
    firtad(f"{SCAN} --top 1 --model m.firtad")
    assert not modules_loaded_by("score m.firtad claims.csv --out a.csv") & {"sklearn", "pandas", "fastapi"}


def test_scan_loads_no_extra_and_not_torchs_compiler(demo):
    """scikit-learn grows the trees, and itself imports pandas where that is installed."""
    loaded = modules_loaded_by(f"{SCAN} --top 1 --out a.xlsx --report a.html")
    assert not loaded & {"matplotlib", "fastapi", "onnx", "pyspark", "sympy"}


def modes(*names):
    return {Path(name).stat().st_mode & 0o777 for name in names}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize(("private", "mode"), [("claims.csv", 0o600), ("known.txt", 0o640), ("answers.csv", 0o644)])
def test_no_output_is_more_open_than_an_input(private, mode, demo, firtad):
    umask = os.umask(0o022)
    try:
        for name in ("claims.csv", "known.txt", "answers.csv"):
            Path(name).chmod(mode if name == private else 0o644)
        Path("top.csv").touch(0o644)  # an earlier, open one
        firtad(f"{SCAN} --top 1 --out top.csv --model m.firtad --report r.html")
        pl.read_csv("claims.csv").head(9).write_csv("open.csv")
        firtad("score m.firtad open.csv --out all.xlsx")
    finally:
        os.umask(umask)
    assert modes("top.csv", "m.firtad", "r.html", "all.xlsx") == {mode}


def test_each_output_may_replace_an_earlier_one_of_its_kind(demo, firtad):
    for _ in range(2):
        firtad("scan claims.csv --top 1 --out top.xlsx --model m.firtad --report r.html")
        firtad("score m.firtad claims.csv --out all.parquet")
    with pytest.raises(FirtadError, match="would destroy it"):
        load("m.firtad").save("claims.csv")


def test_entities_money_earlier_exports_and_rules_from_the_command_line(demo, firtad):
    claims = pl.read_csv("claims.csv").with_columns(policy=pl.format("P{}", pl.int_range(6000) // 4))
    claims.head(4000).write_csv("march.csv")
    claims.tail(2000).write_csv("april.csv")
    done = firtad("scan april.csv --id claim_id --known known.txt --earlier march.csv --value amount --rules r.sql")
    assert all(words in done.out for words in ("weighted_value", "Groups", "4,000 in earlier exports"))
    assert 'FROM "april"' in Path("r.sql").read_text()
    assert "most suspicious rows: CL-" in firtad("scan april.csv --per policy --id claim_id").out
    assert "saves no model" in firtad("scan april.csv --per policy --model m.firtad", 2).err
    assert "needs --id" in firtad("review april.csv --verdicts v.csv", 2).err


def test_a_list_that_is_no_better_than_chance_says_so_above_its_rows(demo, firtad):
    Path("known.txt").write_text("\n".join(pl.read_csv("claims.csv")["claim_id"].sample(30, seed=0)))
    assert "no better than chance" in firtad("scan claims.csv --id claim_id --known known.txt").out.splitlines()[0]


@pytest.mark.parametrize(
    ("platform", "path", "typed"),
    [("win32", "a\\b.csv", "a\\b.csv"), ("win32", "R&D\\my b.csv", '"R&D\\my b.csv"'), ("linux", "my b", "'my b'")],
)
def test_a_hints_path_can_be_pasted_into_the_systems_shell(monkeypatch, platform, path, typed):
    monkeypatch.setattr(errors, "sys", SimpleNamespace(platform=platform))
    assert errors.as_typed(PurePath(path)) == typed
