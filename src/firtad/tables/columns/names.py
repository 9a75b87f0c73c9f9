"""What a column's name hints at. A name only settles what the values leave open."""

import re

from firtad.tables.cells.text import fold

_KEY_WORDS = (
    "id account acct customer cust client user member card device terminal merchant vendor supplier provider employee "
    "sender receiver payee payer ip host session email phone num no nr number key"
)
_AMOUNT_WORDS = (
    "amount amt price value val cost total sum paid billed charge fee balance quantity quant qty bytes size betrag "
    "montant importe usd eur gbp"
)
_CODE_WORDS = "code mcc type category status port kind class"
_MEASURE_WORDS = "age count days day hour hours minute minutes seconds month months year years score distance duration"
_DURATION_WORDS = "duration dur dauer durée duración elapsed length runtime uptime wait talk hold handle spent worked"
_MOMENT_WORDS = "date datum time timestamp datetime ts epoch at start end created updated login logon"


def words_in(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))))


def _has(name: str, words: str) -> bool:
    return not words_in(name).isdisjoint(words.split())


def named_like_amount(name: str) -> bool:
    return _has(name, _AMOUNT_WORDS)


def named_like_measure(name: str) -> bool:
    return named_like_amount(name) or _has(name, _MEASURE_WORDS)


def named_like_key(name: str) -> bool:
    return _has(name, _KEY_WORDS)


def named_like_code(name: str) -> bool:
    return _has(name, _CODE_WORDS) and not named_like_key(name)


def named_like_duration(name: str) -> bool:
    return _has(name, _DURATION_WORDS)


def named_like_moment(name: str) -> bool:
    return _has(name, _MOMENT_WORDS)
