import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from firtad import FirtadError, scan
from firtad.features.trend import Trend
from firtad.fitting.trend import TrendFit
from firtad.tables import source, spill
from firtad.tables.schema import infer_schema

BAD = [f"V{at}" for at in range(40)]


def invoices(seed=0, rows=9000):
    """The bad vendors bill twice as often as others, and a fifth of their invoices are inflated."""
    random = np.random.default_rng(seed)
    pace = np.where(np.arange(600) < 40, 2, 1) * random.gamma(9, size=600)
    vendor = random.choice(600, rows, p=pace / pace.sum())
    inflated = (vendor < 40) & (random.random(rows) < 0.2)
    return pl.DataFrame(
        {
            "invoice": [
                f"{'X' if bad else 'I'}{at}" for at, bad in zip(random.permutation(rows), inflated, strict=True)
            ],
            "vendor": [f"V{at}" for at in vendor],
            "amount": (random.lognormal(5, 0.4, rows) * np.where(inflated, 4, 1)).round(2),
            "terms": random.choice(["net 30", "net 60", "cash"], rows),
        }
    )


@pytest.fixture(scope="module")
def listed():
    return scan(invoices(), per="vendor", id="invoice", known=BAD[:15], top=25)


def test_entities_are_listed_with_reasons_about_them_and_their_most_suspicious_rows(listed):
    frame, table = listed.frame, invoices()
    assert len(set(frame["vendor"]) & set(BAD[15:])) >= 21  # chance is 1
    assert not set(frame["vendor"]) & set(BAD[:15])
    first = frame.row(0, named=True)
    own = table.filter(vendor=first["vendor"])
    assert (first["row count"], first["highest amount"]) == (len(own), own["amount"].max())
    assert first["total amount"] == pytest.approx(own["amount"].sum())
    assert first["share of rows with terms = cash"] == pytest.approx((own["terms"] == "cash").mean())
    assert "entities" in first["reason_1"]
    assert set(first["top_rows"].split(", ")) <= set(own["invoice"])
    assert frame.filter(pl.col("vendor").is_in(BAD))["top_rows"].str.starts_with("X").mean() > 0.7
    assert listed.summary()[0].startswith("600 entities (vendor) in 9,000 rows: 15 known")
    assert not [note for note in listed.notes if "repeated" in note]


def test_trust_holds_out_whole_entities(listed):
    assert listed.trust.beats_chance
    assert listed.trust.reaches[0].found.total == 15
    honest = invoices().filter(~pl.col("vendor").is_in(BAD))
    for seed in range(3):
        known = honest["vendor"].unique().sort().sample(20, seed=seed)
        assert not scan(honest, per="vendor", known=known, top=5).trust.beats_chance


def test_verdicts_and_labels_name_entities(listed, tmp_path):
    table = invoices()
    listed.write(path := tmp_path / "list.csv")
    pl.read_csv(path).with_columns(
        verdict=pl.when(pl.col("vendor").is_in(BAD)).then(pl.lit("anomaly")).otherwise(pl.lit("normal"))
    ).write_csv(path)
    again = scan(table, per="vendor", known=BAD[:15], verdicts=path, top=10)
    assert again.trust.observed.total == 25
    assert not set(again.frame["vendor"]) & set(listed.frame["vendor"])
    one_row_each = pl.col("vendor").is_in(BAD[:15]) & pl.col("vendor").is_first_distinct()
    assert scan(table.with_columns(y=one_row_each), per="vendor", label="y", top=1).counts.known == 15


def test_a_table_that_is_not_held_gives_the_same_totals(listed, monkeypatch):
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(source, "FEWEST_HELD_ROWS", 2000)
    monkeypatch.setattr(spill, "PART_CELLS", 40_000)
    result = scan(invoices(), per="vendor", id="invoice", known=BAD[:15], top=25)
    both = result.frame.join(listed.frame, on="vendor")
    assert len(both) >= 18
    assert all(both[name].equals(both[f"{name}_right"]) for name in ("row count", "total amount", "lowest amount"))


def test_the_order_of_rows_does_not_matter(listed):
    shuffled = invoices().sample(fraction=1, shuffle=True, seed=0)
    assert scan(shuffled, per="vendor", id="invoice", known=BAD[:15], top=25).frame.equals(listed.frame)


def test_an_outcome_on_one_row_of_each_known_entity_does_not_count():
    table = invoices().filter(~pl.col("vendor").is_in(BAD))
    known = table["vendor"].unique().sort().sample(20, seed=0).to_list()
    flagged = pl.col("vendor").is_in(known) & pl.col("vendor").is_last_distinct()
    table = table.with_columns(status=pl.when(flagged).then(pl.lit("recovered")).otherwise(pl.lit("paid")))
    result = scan(table, per="vendor", known=known, top=5)
    assert not result.trust.beats_chance
    assert any("'status' gives the known cases away" in note for note in result.notes)
    assert scan(table, per="vendor", known=known, keep="status", top=5).trust.rests_on == "status"


def test_earlier_exports_teach_and_only_present_entities_are_listed():
    now = invoices(1).with_columns(pl.col("invoice") + "b").filter(~pl.col("vendor").is_in([*BAD[:15], "V100"]))
    result = scan(now, per="vendor", known=BAD[:15], earlier=invoices(), top="all")
    assert sorted(result.frame["vendor"]) == sorted(set(now["vendor"]))
    assert len(set(result.frame["vendor"][:25]) & set(BAD)) >= 21
    assert not result.notes  # that the known ones have gone since gives nothing away


def test_the_value_of_an_entity_is_that_of_all_its_rows():
    frame = scan(invoices(), per="vendor", known=BAD[:15], value="amount", top=20).frame
    assert frame["amount at risk"].to_numpy() == pytest.approx(frame["total amount"].to_numpy())
    assert frame["weighted_value"].is_sorted(descending=True)
    assert len(set(frame["vendor"]) & set(BAD)) >= 14


@pytest.mark.parametrize("options", [{"plain": True}, {"known": None}, {"preset": "paper"}])
def test_other_modes_list_entities_too(options):
    table = invoices(rows=3000).with_columns(pl.col("vendor").replace("V99", None))
    result = scan(table, per="vendor", **{"known": BAD[:15], "top": 20} | options)
    assert len(set(result.frame["vendor"]) & set(BAD)) >= 3  # chance is 1
    assert any("with no 'vendor'" in note for note in result.notes)


def test_what_cannot_be_done_is_refused(listed, tmp_path):
    with pytest.raises(FirtadError, match="at least 10 values"):
        scan(invoices(), per="terms")
    with pytest.raises(FirtadError, match="--earlier"):
        listed.save_model(tmp_path / "m.firtad")


def test_a_trend_finds_the_number_and_the_side_on_which_known_cases_lie():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(4000, 10)), schema=[*"abcdefghij"])
    forms, low = infer_schema(table).forms(table), np.argsort(table["d"].to_numpy())[:200]
    fit = TrendFit(Trend("trend", "a", names=tuple(table.columns), favoured=("a",)), forms[low[::10]], forms)
    trend = fit.fit(np.ones(20, bool))
    assert (trend.names[0], trend.weights[0] < 0) == ("d", True)
    assert average_precision_score(np.isin(np.arange(4000), low), trend.compute(forms)) > 0.99
    assert trend.compute(forms).mean() == pytest.approx(0, abs=1e-6)
