import polars as pl
import pytest

from firtad import FirtadError, scan
from firtad.tables import source
from firtad.tables.files import textfile


@pytest.fixture(scope="module")
def months(claims, frauds):
    before, now = claims.head(3000), claims.tail(3000)
    return before, now, [id for id in before["claim_id"] if id in frauds][::2]


def test_last_months_cases_and_verdicts_teach_this_months_scan(months, frauds, tmp_path):
    before, now, known = months
    before.select(before.columns[::-1]).rename(str.upper).write_csv(tmp_path / "before.csv")
    now.write_parquet(tmp_path / "now.parquet")
    first = scan(before, id="claim_id", known=known[:12], top=40).frame["claim_id"]
    options = {
        "id": "claim_id",
        "known": known[:12],
        "verdicts": {id: "anomaly" if id in frauds else "normal" for id in first},
    }
    with pytest.raises(FirtadError, match="--earlier"):
        scan(now, **options)
    result = scan(tmp_path / "now.parquet", earlier=[tmp_path / "before.csv"], top=50, **options)
    assert set(result.frame["claim_id"]) <= set(now["claim_id"])
    assert (found := len(set(result.frame["claim_id"]) & frauds)) >= 30  # chance is 1
    assert result.trust.forecast.low <= found <= result.trust.forecast.high
    assert (result.counts.rows, result.counts.unknown, result.counts.earlier) == (3000, 3000, 3000)
    assert [path.name for path in result.inputs] == ["now.parquet", "before.csv"]
    with pytest.raises(FirtadError, match="is an input"):
        result.write(tmp_path / "before.csv")


@pytest.mark.parametrize("held", [True, False])
def test_a_row_that_both_exports_hold_counts_once_and_is_not_listed(claims, months, held, monkeypatch, tmp_path):
    if not held:
        monkeypatch.setattr(source, "HELD_CELLS", 0)
        monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 3000)
        monkeypatch.setattr(textfile, "BLOCK", 60_000)
    before, now, known = months
    for name, table in (("all.csv", claims), ("before.csv", before)):
        table.write_csv(tmp_path / name)
    result = scan(tmp_path / "all.csv", id="claim_id", known=known, earlier=tmp_path / "before.csv", top=60)
    assert set(result.frame["claim_id"]) <= set(now["claim_id"])
    assert result.counts[1:2] + result.counts[4:] == (len(known), 3000, 0)
    assert any("Counted once" in note for note in result.notes)


def test_a_label_that_only_the_earlier_export_has_needs_no_id(months, frauds):
    before, now, known = months
    labelled = before.with_columns(fraud=pl.col("claim_id").is_in(known).cast(int))
    result = scan(now.drop("claim_id"), label="fraud", earlier=labelled, top=30)
    assert len(set(now["claim_id"][result.frame["row"] - 1]) & frauds) >= 18
    assert "fraud" not in result.frame.columns
    number, place = result.frame["nearest_known"][0].split(" of ")
    assert (labelled["fraud"][int(number) - 1], place) == (1, "an earlier table")


@pytest.mark.parametrize("seed", range(3))
def test_what_changed_between_the_exports_is_no_signal(months, seed):
    before, now, _ = months
    before = before.with_columns(batch=pl.lit("old"), amount=pl.col("amount") * 0.6)
    now = now.with_columns(batch=pl.lit("new"), fee=pl.col("mileage") / 7)
    result = scan(now, id="claim_id", known=before["claim_id"].sample(60, seed=seed), earlier=before, top=300)
    assert not result.trust.beats_chance
    assert result.roles()["left out (not in every export)"] == ["fee"]


def test_exports_that_do_not_fit_are_refused(months, tmp_path):
    before, now, known = months
    now.write_csv(path := tmp_path / "now.csv")
    for table, earlier, cause in [
        (now.with_columns(before["claim_id"]), before, "same values of 'claim_id' for different rows"),
        (now, before.drop("claim_id"), "has no column 'claim_id'"),
        (now, before.select("claim_id", "amount"), "lacks most of the table's columns"),
        (path, path, "the table itself"),
    ]:
        with pytest.raises(FirtadError, match=cause):
            scan(table, id="claim_id", known=known, earlier=earlier)


def test_a_record_that_has_changed_since_stays_known(months):
    before, _, known = months
    changed = before.with_columns(pl.col("amount", "mileage") + 1)
    result = scan(changed, id="claim_id", known=known, earlier=before, top=20)
    assert len(result.frame) == 20
    assert not set(result.frame["claim_id"]) & set(known)


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "a spreadsheet's day count"])
def test_each_export_is_read_in_its_own_convention(months, spelling):
    before, now = (one.rename({"reported_on": "date"}) for one in months[:2])
    options, day = {"id": "claim_id", "known": months[2], "top": 30}, pl.col("date")
    clean, value = (
        scan(now, earlier=before, **options),
        pl.col("vehicle_value").map_elements("{:,}.00".format, pl.String),
    )
    now = now.with_columns(value.str.replace_many([",", "."], [".", ","]), day.dt.strftime("%d/%m/%Y"))
    before = before.with_columns(value, day.dt.strftime(spelling) if "%" in spelling else day.cast(int) + 25_569)
    assert scan(now, earlier=before, **options).frame["claim_id", "score"].equals(clean.frame["claim_id", "score"])


@pytest.mark.parametrize("blank_label", [True, False])
def test_a_label_in_an_earlier_export_counts_for_a_row_that_comes_again(claims, months, blank_label):
    before, now, known = months
    labelled = before.with_columns(fraud=pl.when(pl.col("claim_id").is_in(known)).then(1))
    table = claims.with_columns(fraud=None) if blank_label else claims
    result = scan(table, id="claim_id", label="fraud", earlier=labelled, top=50)
    assert result.counts.known == len(known)
    assert set(result.frame["claim_id"]) <= set(now["claim_id"])
    assert result.trust.beats_chance
