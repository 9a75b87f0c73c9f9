"""The memory against a count made by hand, and its promises on order, ties, repeats and size."""

import numpy as np
import pytest

from firtad.memory import spool, stream
from firtad.memory.events import Amount, Key, Plan
from firtad.memory.spool import Spool, recalled
from firtad.memory.stream import Memory, Stream
from firtad.memory.tally import FIRST

DAY, FADE = 86_400, 50_000.0
AMOUNT = Amount(("amount",), (1.0,))
TIMED, TIMELESS = Plan((Key(("k",), (AMOUNT,)),), (AMOUNT,), "t", (FADE,)), Plan((Key(("k",), (AMOUNT,)),), (AMOUNT,))


def events_of(seed, count=300, keys=12, plan=TIMED):
    """With ties, empty keys, empty times and empty amounts."""
    random = np.random.default_rng(seed)
    times = np.where(random.random(count) < 0.03, np.nan, random.integers(0, 100, count) * 3600.0)
    amounts = np.where(random.random(count) < 0.1, np.nan, random.lognormal(3, 1, count))
    hashes, prints = random.integers(0, keys, count).astype(np.uint64), random.integers(2**62, size=count)
    return plan.events(
        times if plan.time else np.zeros(count), prints.astype(np.uint64), {"amount": amounts}, {"k": hashes}
    )


def describe(pasts):
    """Age, gap, rows that day, rows, fading rows, and the count, sum and squares of the amounts."""
    return np.delete(pasts[0].lines[FIRST:], 1, axis=0).astype(np.float32)


def by_hand(events):
    times, keys, amounts = events.times, events.keys[0], events.amounts[0]
    for time, key in zip(times, keys, strict=True):
        before = (keys == key) & (times < time)
        ago, filled = time - times[before], amounts[before & ~np.isnan(amounts)]
        counts = (times[before] // DAY == time // DAY).sum(), before.sum(), np.exp(-ago / FADE).sum()
        line = ago.max(initial=0), ago.min(initial=np.inf), *counts, len(filled), filled.sum(), (filled**2).sum()
        yield line if key and time == time else [np.nan] * 8


def same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_sees_the_rows_before_it_and_none_of_its_own_moment(seed):
    events = events_of(seed)
    same(recalled(Stream(TIMED, Memory()), events, describe).T, list(by_hand(events)))


@pytest.mark.parametrize("seed", range(5))
def test_any_cuts_with_the_memory_saved_between_them_give_the_same(seed):
    events = (events := events_of(seed))[events.times.argsort()]
    memory, parts = Memory(), []
    for rows in np.split(np.arange(len(events)), np.sort(np.random.default_rng(seed).integers(1, len(events), 40))):
        working = Stream(TIMED, Memory.from_arrays(memory.to_arrays()))
        parts.append(recalled(working, events[rows], describe))
        memory = working.memory()
    same(np.hstack(parts).T, list(by_hand(events)))


@pytest.mark.parametrize("recent", [20, 1000])
def test_old_rows_get_their_first_answers_and_are_not_counted_again(monkeypatch, recent):
    monkeypatch.setattr(stream, "RECENT_ROWS", recent)
    events, first = events_of(0), Stream(TIMED, Memory())
    answers = recalled(first, events, describe)
    again = Stream(TIMED, first.memory())
    same(recalled(again, events, describe), answers)
    same(again.memory().keys[0].lines, first.memory().keys[0].lines)


def test_an_export_that_overlaps_the_last_one_gives_its_new_rows_the_same_history():
    events, first = (events := events_of(1))[events.times.argsort()], Stream(TIMED, Memory())
    recalled(first, events[:200], describe)
    lines = recalled(Stream(TIMED, first.memory()), events[150:], describe)
    same(lines[:, 50:].T, list(by_hand(events))[200:])
    assert np.nanmin(lines[3, :50]) > 5  # and its old rows do not seem to have new keys


def test_a_row_that_comes_late_still_counts_for_later_ones():
    events = (events := events_of(2))[events.times.argsort()]
    working = Stream(TIMED, Memory())
    for rows in (np.r_[:100, 110:200], np.r_[100:110]):
        recalled(working, events[rows], describe)
    later = 200 + np.flatnonzero(events.times[200:] > events.times[199])
    recalled(working, events[200 : later[0]], describe)
    same(recalled(working, events[later], describe)[3:].T, np.array(list(by_hand(events)))[later, 3:])


def test_without_times_a_row_sees_all_the_others_whether_or_not_the_memory_holds_it():
    events, working = events_of(3, plan=TIMELESS), Stream(TIMELESS, Memory())
    working.learn(events[:200])
    keys = events.keys[0]
    others = [(keys[:200] == key).sum() - (at < 200) if key else np.nan for at, key in enumerate(keys)]
    same(recalled(Stream(TIMELESS, working.memory()), events, describe)[3], others)
    again = Stream(TIMELESS, working.memory())
    again.learn(events)
    assert again.memory().rows == 300


@pytest.mark.parametrize("seed", range(3))
def test_a_table_too_large_to_hold_gives_the_same_in_any_order(monkeypatch, seed):
    monkeypatch.setattr(spool, "AT_ONCE", 250)
    monkeypatch.setattr(spool, "_HELD_BYTES", 1)
    events = events_of(seed, 1500)
    events.times[:400] = 7200  # one moment with more rows than are held at once
    batches = [events[start : start + 130] for start in range(0, len(events), 130)]
    spooled, expected = Spool(Stream(TIMED, Memory()), batches, describe), np.array(list(by_hand(events))).T
    same(np.hstack(list(spooled)), expected)
    same(spooled.of_rows(np.array([1400, 3, 700])), expected[:, [1400, 3, 700]])


def test_a_stream_that_keeps_meeting_new_keys_forgets_the_silent_ones(monkeypatch):
    monkeypatch.setattr(stream, "RECENT_ROWS", 100)
    working = Stream(TIMED, Memory(), most=100)
    for hour in range(300):
        keys = np.array([1, *range(10 + 5 * hour, 15 + 5 * hour)], np.uint64)
        events = TIMED.events(np.full(6, 3600.0 * hour), keys, {"amount": np.ones(6)}, {"k": keys})
        assert recalled(working, events, describe)[3, 0] == hour
    memory = working.memory()
    assert max(len(memory.keys[0].hashes), len(memory.prints.hashes)) <= 100
