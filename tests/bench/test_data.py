import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from firtad.bench.harness.cases import Recipe, make_case
from firtad.bench.harness.datasets import folder_sources, load, paper_source, paper_sources
from firtad.bench.harness.published import PUBLISHED
from firtad.bench.harness.study import Options
from firtad.errors import FirtadError


@pytest.fixture
def source(tmp_path, planted):
    planted(2400).with_row_index("serial").write_parquet(tmp_path / "claims.parquet")
    return folder_sources(Options(tmp_path))[0]


def test_published_files_give_features_and_truth(published_folder):
    connections, payments, people = map(load, paper_sources(Options(published_folder)))
    assert [table.features.width for table in (connections, payments, people)] == [41, 30, 40]
    assert "difficulty" not in connections.features.columns
    assert "instance weight" not in people.features.columns
    assert (connections.truth == (connections.kind != "normal")).all()
    for table in (payments, people):
        assert (table.truth == (np.arange(400) % 10 == 0)).all()


def test_only_the_two_large_attack_families_are_thinned(published_folder):
    kinds = load(paper_source(Options(published_folder), "nsl_kdd")).kind.tolist()
    assert [kinds.count(kind) for kind in ("normal", "r2l", "u2r")] == [500, 45, 45]
    assert 10 < kinds.count("dos") + kinds.count("probe") < 50  # of 410


def test_published_cells_are_read_as_what_they_are(published_folder):
    _, payments, people = (make_case(Recipe(source, 0)) for source in paper_sources(Options(published_folder)))
    assert len(payments.schema.numbers) == 30
    assert not np.isnan(payments.rows[0].numbers).any()
    assert [feature.name for feature in people.schema.numbers] == ["age"]
    assert "detailed industry recode" in [feature.name for feature in people.schema.categories]


@pytest.mark.parametrize("damage", [lambda text: text[:-60], lambda text: "<html>Moved</html>", lambda text: ""])
def test_a_broken_download_is_refused(published_folder, tmp_path, damage):
    shutil.copy(published_folder / "KDDTrain+.txt", tmp_path)
    (tmp_path / "KDDTest+.txt").write_text(damage((published_folder / "KDDTest+.txt").read_text()))
    with pytest.raises(FirtadError, match=r"KDDTest\+.txt is not as published"):
        load(paper_source(Options(tmp_path), "nsl_kdd"))


def test_a_missing_data_set_names_its_files_and_publisher(tmp_path):
    with pytest.raises(FirtadError, match=r"census-income\.data and census-income\.test.*uci\.edu"):
        paper_source(Options(tmp_path), "census")


def test_loaders_name_the_columns_as_the_real_copies_do(published_folder, shared_data):
    for name in PUBLISHED:
        real = [*pl.read_parquet_schema(shared_data / "paper" / f"{name}.parquet")]
        ours = load(paper_source(Options(published_folder), name)).features.columns
        assert ours == [column for column in real if column not in ("is_anomaly", "kind")]


def test_real_nsl_kdd_is_thinned_to_a_tenth(shared_data):
    assert load(paper_source(Options(shared_data), "nsl_kdd")).truth.mean() == pytest.approx(0.1006, abs=0.003)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_is_stratified_disjoint_and_labels_only_anomalies(source, seed):
    case = make_case(Recipe(source, seed))
    assert sorted([*case.train["serial"], *case.test["serial"]]) == list(range(2400))
    assert (len(case.test), case.truth.sum(), case.known.sum()) == (480, 40, 16)
    assert (case.train["serial"].to_numpy()[case.known] % 12 == 0).all()
    assert (case.truth == (case.test["serial"].to_numpy() % 12 == 0)).all()
    assert "is_anomaly" not in case.train.columns


def test_a_smaller_budget_is_part_of_a_larger_one_and_seeds_differ(source):
    def labelled(seed, count):
        case = make_case(Recipe(source, seed, labelled_share=0.5, most_labels=count))
        return set(case.train["serial"].filter(case.known))

    assert len(labelled(0, 5)) == 5
    assert labelled(0, 5) < labelled(0, 30) < labelled(0, None)
    assert labelled(0, 5) != labelled(1, 5)


def test_ratio_drops_anomalies_alone(source):
    case = make_case(Recipe(source, 0, ratio=0.01))
    serials = np.r_[case.train["serial"], case.test["serial"]]
    assert [(serials % 12 == 0).sum(), (serials % 12 > 0).sum()] == [22, 2200]


def test_an_untaught_kind_appears_in_the_test_alone(published_folder):
    recipe = Recipe(paper_source(Options(published_folder), "nsl_kdd"), 0, labelled_share=1)
    every, one = make_case(recipe), make_case(replace(recipe, taught_kind="r2l"))
    assert one.known.sum() == 45 - (one.kind == "r2l").sum()
    assert len(one.train) == 400 + one.known.sum()
    assert sorted(one.kind) == sorted(every.kind)
