"""Work that is shared among threads gives its results, and its errors, in order."""

import pytest

from firtad.kernels.threads import ahead, beside, shared_out, threads, workers


@pytest.mark.parametrize("count", [1, 3])
def test_results_come_in_order_and_a_job_starts_no_threads_of_its_own(count):
    with threads(count):
        assert shared_out(lambda job: (job, workers()), range(9)) == [(job, 1) for job in range(9)]
        assert beside(workers, [lambda job=job: job for job in range(9)]) == (count, list(range(9)))
        assert list(ahead(workers() for _ in range(3))) == [count] * 3


@pytest.mark.parametrize("count", [1, 3])
def test_an_error_arrives_after_the_results_before_it(count):
    seen = []
    with threads(count), pytest.raises(ZeroDivisionError):
        seen.extend(ahead(6 // divisor for divisor in (3, 2, 0, 1)))
    assert seen == [2, 3]


def test_the_limit_of_a_pool_of_processes_holds_unless_the_caller_sets_one(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    with threads(2):
        assert workers() == 2
    assert workers() == 5
