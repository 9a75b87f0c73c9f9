"""A synthetic table of motor insurance claims to try firtad on. No real person or claim is in it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

CLAIMS, KNOWN = 6000, 25
_COST = {"collision": 3400, "parking": 800, "glass": 380, "weather": 1900, "theft": 6500}
_GARAGES = ["Ashford Motors", "Bellway Body", "Cedar Autos", "Dockside Repair", "Elm Garage", "Fastlane", "Greenhill"]
_KINDS = {"early claim": 50, "garage ring": 45, "staged injury": 35, "inflated glass": 12}
_NEVER_CAUGHT = "inflated glass"


def synthetic_claims(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The claims; the id and kind of every planted fraud; and the ids of those that are known."""
    random = np.random.default_rng(seed)
    kind = random.permutation(np.repeat([*_KINDS, ""], [*_KINDS.values(), CLAIMS - sum(_KINDS.values())]))
    claims = _with_frauds(_honest(random), kind, random)
    frauds = claims.select("claim_id", fraud=pl.Series(kind)).filter(pl.col("fraud") != "")
    caught = frauds.filter(pl.col("fraud") != _NEVER_CAUGHT)["claim_id"]
    return claims, frauds, sorted(caught[random.choice(len(caught), KNOWN, replace=False)])


def _honest(random: np.random.Generator) -> pl.DataFrame:
    def pick(names: list[str], weights: list[float]) -> NDArray[np.str_]:
        return random.choice(names, CLAIMS, p=np.divide(weights, sum(weights)))

    incident, vehicle_age = pick([*_COST], [42, 24, 18, 10, 6]), random.gamma(3, 2.2, CLAIMS).astype(int)
    value = random.lognormal(10.2, 0.35, CLAIMS) * 0.89**vehicle_age
    amount = np.array([_COST[name] for name in incident]) * random.lognormal(0, 0.5, CLAIMS) * (value / 13_000) ** 0.4
    days = np.sort(np.busday_offset(np.datetime64("2025-01-06"), random.integers(0, 250, CLAIMS)))
    crash = incident == "collision"
    return pl.DataFrame(
        {
            "claim_id": [f"CL-{number}" for number in range(20_001, 20_001 + CLAIMS)],
            "reported_on": days,
            "incident": incident,
            "amount": np.minimum(amount, value),
            "cover": pick(["comprehensive", "collision", "all perils"], [50, 30, 20]),
            "fault": np.where(incident == "weather", "none", pick(["policy holder", "third party"], [55, 45])),
            "policy_months": random.gamma(1.6, 28, CLAIMS).astype(int) + 1,
            "days_to_report": random.negative_binomial(1, 0.25, CLAIMS),
            "police_report": np.where(
                random.random(CLAIMS) < 0.2 + 0.45 * (crash | (incident == "theft")), "yes", "no"
            ),
            "injured": random.poisson(0.35 * crash),
            "past_claims": random.poisson(0.6, CLAIMS),
            "driver_age": random.gamma(4, 6.5, CLAIMS).clip(0, 70).astype(int) + 18,
            "vehicle_age": vehicle_age,
            "vehicle_value": value.round(-2).astype(int),
            "mileage": pl.Series((vehicle_age + 0.5) * random.lognormal(9.3, 0.3, CLAIMS))
            .cast(int)
            .scatter(np.flatnonzero(random.random(CLAIMS) < 0.06), None),
            "garage": pick(_GARAGES, [22, 20, 17, 7, 14, 11, 9]),
            "channel": pick(["phone", "web", "broker"], [45, 35, 20]),
        }
    )


def _with_frauds(claims: pl.DataFrame, kind: NDArray[np.str_], random: np.random.Generator) -> pl.DataFrame:
    """A fraud shows most of its kind's signs, and honest claims show each of them now and then."""
    size = random.lognormal(0, 0.25, CLAIMS)
    signs = [
        ("early claim", "policy_months", random.integers(0, 3, CLAIMS)),
        ("early claim", "cover", "all perils"),
        ("early claim", "incident", "theft"),
        ("early claim", "amount", claims["vehicle_value"].to_numpy() * random.uniform(0.7, 1, CLAIMS)),
        ("garage ring", "garage", "Dockside Repair"),
        ("garage ring", "incident", "parking"),
        ("garage ring", "amount", 3900 * size),
        ("garage ring", "police_report", "no"),
        ("staged injury", "incident", "collision"),
        ("staged injury", "injured", random.integers(2, 5, CLAIMS)),
        ("staged injury", "days_to_report", random.integers(9, 30, CLAIMS)),
        ("staged injury", "past_claims", random.integers(2, 5, CLAIMS)),
        ("inflated glass", "incident", "glass"),
        ("inflated glass", "amount", 5200 * size),
        ("inflated glass", "mileage", random.integers(450_000, 900_000, CLAIMS)),
    ]
    for name, column, values in signs:
        shown = pl.Series((kind == name) & (random.random(CLAIMS) < 0.9))
        sign = pl.lit(values if isinstance(values, str) else pl.Series(values))
        claims = claims.with_columns(pl.when(shown).then(sign).otherwise(column).alias(column))
    return claims
