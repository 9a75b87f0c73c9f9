import numpy as np
import polars as pl
import pytest

from firtad import scan
from firtad.examples.claims import synthetic_claims
from firtad.examples.payments import synthetic_payments


def assert_each_kind_has_a_group(example, kinds):
    table, frauds, known = example
    id = table.columns[0]
    result = scan(table, id=id, known=known)
    listed = result.frame.join(frauds, on=id)
    assert len(result.groups) <= 8
    assert all(len(group.conditions) <= 3 for group in result.groups)
    for kind in kinds:
        group, count = listed.filter(pl.col("group") != "other", fraud=kind)["group"].value_counts(sort=True).row(0)
        assert count >= 0.6 * len(listed.filter(fraud=kind)), kind
        assert count >= 0.9 * len(listed.filter(group=group)), kind
    return result


@pytest.mark.parametrize("seed", range(5))
def test_the_groups_recover_the_kinds_of_claim(seed):
    kinds = "early claim", "staged injury", "garage ring", "inflated glass"
    result = assert_each_kind_has_a_group(synthetic_claims(seed), kinds)
    counts = dict(result.frame["group"].value_counts().rows())
    assert {group.label: group.listed for group in result.groups} | {"other": counts["other"]} == counts


@pytest.mark.parametrize("seed", range(2))
def test_the_groups_recover_kinds_that_show_only_in_history_and_text(seed):
    assert_each_kind_has_a_group(synthetic_payments(seed), ("account takeover", "card testing", "prize scam"))


@pytest.mark.parametrize("seed", range(3))
def test_a_limit_is_fitted_for_precision_and_is_round(seed):
    random = np.random.default_rng(seed)
    table = pl.DataFrame({"id": random.permutation(30_000), "amount": random.gamma(2, 27, 30_000).round(2)})
    table = table.with_columns(noise=random.normal(size=30_000))
    known = table.filter(pl.col("amount") > 220)["id"].sample(20, seed=seed)
    (limit,) = scan(table, id="id", known=known, top=50, explore=0).groups[0].conditions
    assert 212 <= limit.value <= 235
    assert limit.value == round(limit.value)


def test_on_the_payments_export_the_rule_on_amounts_is_always_right(shared_data):
    table = pl.read_parquet(shared_data / "raw/exports/payments.parquet")
    known = table.filter(is_anomaly=1)["TRANSACTION_ID"].sample(30, seed=3)
    (limit,) = scan(table.drop("is_anomaly"), id="TRANSACTION_ID", known=known).groups[0].conditions
    assert limit.term.columns == ("TX_AMOUNT",)
    assert table.filter(pl.col("TX_AMOUNT") > limit.value)["is_anomaly"].mean() == 1


def test_groups_do_not_depend_on_the_order_of_rows_or_columns():
    table, _, known = synthetic_payments(rows=5000)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
    first, second = (scan(one, id="payment_id", known=known).group_counts() for one in (table, shuffled))
    assert first == second
