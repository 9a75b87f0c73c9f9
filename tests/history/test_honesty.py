"""Links and words are learned from the labels, and history from the clock. Neither may flatter the trust estimate."""

import numpy as np
import polars as pl
import pytest

from firtad import scan
from firtad.examples.payments import synthetic_payments
from firtad.fitting.clues import fit_clues
from firtad.fitting.selection import select
from firtad.settings import Settings
from firtad.tables.columns.meanings import Wishes
from firtad.tables.schema import infer_schema


@pytest.fixture(scope="module")
def honest():
    log, frauds, _ = synthetic_payments(seed=2, rows=6000)
    return log.join(frauds, "payment_id", how="anti", maintain_order="left")


def labels(log, shape, seed):
    if shape == "whole accounts":
        return log.filter(pl.col("account").is_in(log["account"].unique().sort().sample(12, seed=seed).implode()))
    rows = {"anywhere": log, "first fifth": log[:1200], "first days": log[:100], "one week": log[3000:3700]}[shape]
    return rows.sample(30, seed=seed)


@pytest.mark.parametrize("shape", ["anywhere", "whole accounts", "first fifth", "first days", "one week"])
def test_random_labels_do_not_beat_chance(honest, shape):
    result = scan(honest, id="payment_id", known=labels(honest, shape, seed=0)["payment_id"], top=1)
    assert not result.trust.beats_chance
    assert any("history is left out" in note for note in result.notes) == (shape == "first days")
    assert ("event time" in result.roles()) == (shape != "first days")
    if shape == "whole accounts":
        assert result.trust.reaches[0].found.total <= 12


def test_a_held_out_case_gives_nothing_to_links_or_words(honest):
    """Were the clues of its fold to change when its cells do, they would have seen it."""
    known, folds, found = np.arange(len(honest)) % 200 == 0, np.arange(30) % 4, []
    schema, rows = infer_schema(honest, wishes=Wishes()).remembering(honest)
    chosen = select(rows, known, np.zeros_like(known), Settings())
    for source in chosen.known[0], chosen.known[4]:  # it takes the memo of another case of its fold
        changed = honest.with_columns(honest["memo"].clone().scatter(int(chosen.known[0]), honest["memo"][int(source)]))
        found.append(fit_clues(schema, rows, schema.forms(changed), chosen, folds, np.arange(30)))
    links, words = found[0].held_out.others[:, :-1], [clues.held_out.others[:, -1] for clues in found]
    assert np.abs(words[0][0] - words[1][0]).max() < np.abs(words[0][1] - words[1][1]).max() / 10
    accounts = honest["account"].to_numpy()
    mates = ~np.isin(accounts[chosen.calibration], accounts[chosen.known[folds[: known.sum()] != 0]])
    line = [schema.features[at].name for at in schema.clues].index("account (link)")
    assert not links[0, line, mates].any()
    assert links[1, line, mates].any()


def test_the_estimate_holds_the_truth_on_the_example(example):
    log, frauds, known = example
    result = scan(log, id="payment_id", known=known, top=1)
    ranked = log["payment_id"][np.argsort(-result.model.assess(result.model.schema.rows(log)).score)]
    hidden = ranked.filter(~ranked.is_in(known)).is_in(frauds["payment_id"].implode())
    assert result.trust.beats_chance
    for reach in result.trust.reaches:
        assert reach.interval[0] <= hidden[: reach.rows].sum() / hidden.sum()
    assert any("Links" in sentence for sentence in result.trust.sentences())


def test_notes_that_only_known_cases_have_are_left_out(split):
    log, _, known = split
    note = pl.when(pl.col("payment_id").is_in(known.implode())).then(
        pl.format("rang the holder of {} and confirmed it", "payment_id")
    )
    result = scan(log.with_columns(note=note), id="payment_id", known=known, top=1)
    assert result.roles()["left out (gives the known cases away)"] == ["note"]
