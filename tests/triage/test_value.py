import numpy as np
import polars as pl
import pytest

from firtad import FirtadError, scan


def fraudulent_value(table, known, id, amount, **options):
    listed = scan(table.drop("is_anomaly"), id=id, known=known, **options).frame[id]
    return table.filter(pl.col(id).is_in(listed.implode()), is_anomaly=1)[amount].abs().sum()


def payments(seed):
    """Far more frauds than fit in a list, and honest payments that are larger than any of them."""
    random = np.random.default_rng(seed)
    fraud = random.random(10_000) < 0.06
    amount = np.minimum(random.lognormal(4, 1, 10_000), np.where(fraud, 500, np.inf))
    columns = {"id": random.permutation(10_000), "sign": random.normal(4 * fraud), "noise": random.normal(size=10_000)}
    table = pl.DataFrame(columns | {"amount": amount.round(2), "is_anomaly": fraud.astype(int)})
    return table, table.filter(is_anomaly=1)["id"].sample(30, seed=seed)


@pytest.mark.parametrize("seed", range(2))
def test_the_list_holds_more_money_than_the_plain_one_or_the_largest_amounts(seed):
    table, known = payments(seed)
    plain, valued = (fraudulent_value(table, known, "id", "amount", value=value) for value in (None, "amount"))
    assert valued > max(1.3 * plain, 0.7 * table.filter(is_anomaly=1)["amount"].top_k(100).sum())
    assert valued > 2 * table.top_k(100, by="amount").filter(is_anomaly=1)["amount"].sum()


def test_on_the_orders_export_the_list_holds_nearly_twice_the_money(shared_data):
    table, ratios = pl.read_parquet(shared_data / "raw/exports/orders.parquet"), []
    for seed in range(10, 14):
        known = table.filter(is_anomaly=1)["user_id"].sample(30, seed=seed)
        plain, valued = (
            fraudulent_value(table, known, "user_id", "purchase_value", value=v) for v in (None, "purchase_value")
        )
        ratios.append(valued / plain)
    assert np.mean(ratios) >= 1.8


def test_the_amount_may_be_text_negative_empty_or_no_feature():
    table, known = payments(0)
    options = {"id": "id", "known": known, "value": "Amount", "ignore": ["amount", "is_anomaly"]}
    clean = scan(table, **options)
    assert clean.frame["weighted_value"].is_sorted(descending=True)
    assert (clean.frame["weighted_value"] <= clean.frame["amount"]).all()
    assert "by score" in clean.trust.sentences()[0]
    debits = table.with_columns(amount=pl.Series([f"-${value:,.2f}" for value in table["amount"]]))
    assert scan(debits, **options).frame["id"].equals(clean.frame["id"])
    gaps = scan(table.with_columns(pl.when(pl.col("sign") < 3).then("amount")), **options)
    assert gaps.frame["amount"].null_count() > 10
    assert any("its median" in note for note in gaps.notes)
    with pytest.raises(FirtadError, match="holds no number"):
        scan(table.with_columns(amount=pl.lit("n/a")), **options)
