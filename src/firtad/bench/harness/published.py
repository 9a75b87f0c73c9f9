"""Read the paper's three data sets from the files that their publishers offer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from firtad.bench.harness.study import Options
from firtad.errors import FirtadError

NSL_KDD_COLUMNS = """
duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot num_failed_logins logged_in
num_compromised root_shell su_attempted num_root num_file_creations num_shells num_access_files num_outbound_cmds
is_host_login is_guest_login count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate
diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate
dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate
dst_host_rerror_rate dst_host_srv_rerror_rate attack difficulty
"""
FAMILIES = {
    "normal": "normal",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm worm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": "ftp_write guess_passwd httptunnel imap multihop named phf sendmail snmpgetattack snmpguess spy "
    "warezclient warezmaster xlock xsnoop",
    "u2r": "buffer_overflow loadmodule perl ps rootkit sqlattack xterm",
}
CENSUS_COLUMNS = """
age, class of worker, detailed industry recode, detailed occupation recode, education, wage per hour,
enroll in edu inst last wk, marital stat, major industry code, major occupation code, race, hispanic origin, sex,
member of a labor union, reason for unemployment, full or part time employment stat, capital gains, capital losses,
dividends from stocks, tax filer stat, region of previous residence, state of previous residence,
detailed household and family stat, detailed household summary in household, instance weight,
migration code-change in msa, migration code-change in reg, migration code-move within reg,
live in this house 1 year ago, migration prev res in sunbelt, num persons worked for employer, family members under 18,
country of birth father, country of birth mother, country of birth self, citizenship, own business or self employed,
fill inc questionnaire for veteran's admin, veterans benefits, weeks worked in year, year, income
"""
CENSUS_CODES = (
    "detailed industry recode",
    "detailed occupation recode",
    "own business or self employed",
    "veterans benefits",
    "year",
)
"""Written as numbers, but categories."""


def _nsl_kdd(files: Sequence[Path]) -> pl.DataFrame:
    """The difficulty column counts the classifiers that got a row right, which leaks its label."""
    frame = _read(files, NSL_KDD_COLUMNS.split(), header=False)
    families = {attack: family for family, attacks in FAMILIES.items() for attack in attacks.split()}
    kind = frame["attack"].replace_strict(families, default="other").alias("kind")
    return frame.drop("attack", "difficulty").with_columns(kind, (kind != "normal").alias(Options.label))


def _credit_card(files: Sequence[Path]) -> pl.DataFrame:
    return _read(files, ["Time", *(f"V{number}" for number in range(1, 29)), "Amount", Options.label], header=True)


def _census(files: Sequence[Path]) -> pl.DataFrame:
    """The publisher asks that the instance weight, a sampling weight, be kept from classifiers."""
    frame = _read(files, [name.strip() for name in CENSUS_COLUMNS.split(",")], header=False)
    return frame.drop("income", "instance weight").with_columns((frame["income"] == "50000+.").alias(Options.label))


def _read(files: Sequence[Path], names: Sequence[str], *, header: bool) -> pl.DataFrame:
    """As trimmed text, which the schema parses."""
    parts = []
    for file in files:
        problem = f"{file} is not as published, with {len(names)} values on every line. Download it again."
        try:
            part = pl.read_csv(file.read_bytes().rstrip(), has_header=header, infer_schema=False)
        except pl.exceptions.PolarsError as error:
            raise FirtadError(problem) from error
        if part.width != len(names) or part[:, -1].has_nulls():
            raise FirtadError(problem)
        parts.append(part.rename(dict(zip(part.columns, names, strict=True))))
    return pl.concat(parts).select(pl.all().str.strip_chars())


class Publication(NamedTuple):
    page: str
    files: tuple[str, ...]
    read: Callable[[Sequence[Path]], pl.DataFrame]
    categories: tuple[str, ...] = ()


PUBLISHED = {
    "nsl_kdd": Publication("https://www.unb.ca/cic/datasets/nsl.html", ("KDDTrain+.txt", "KDDTest+.txt"), _nsl_kdd),
    "creditcard": Publication(
        "https://www.kaggle.com/datasets/mlg-ulb/creditcardfraud", ("creditcard.csv",), _credit_card
    ),
    "census": Publication(
        "https://archive.ics.uci.edu/dataset/117/census+income+kdd",
        ("census-income.data", "census-income.test"),
        _census,
        CENSUS_CODES,
    ),
}
