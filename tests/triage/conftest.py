import pytest

import firtad
from firtad.examples.claims import synthetic_claims


@pytest.fixture(scope="session")
def example():
    return synthetic_claims()


@pytest.fixture(scope="session")
def claims(example):
    return example[0]


@pytest.fixture(scope="session")
def frauds(example):
    return set(example[1]["claim_id"])


@pytest.fixture(scope="session")
def known(example):
    return example[2]


@pytest.fixture(scope="session")
def result(claims, known):
    return firtad.scan(claims, id="claim_id", known=known)
