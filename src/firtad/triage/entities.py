"""List entities. Each gets a profile, and the profiles are scanned as the rows of a table are.

A second model judges the rows themselves, only to name each entity's most suspicious ones.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from firtad.errors import FirtadError
from firtad.features.clues import Cases
from firtad.features.rows import Rows
from firtad.groups.cells import Cells
from firtad.groups.sql import Origin
from firtad.reasons.explainer import Explainer
from firtad.tables.cells.hashes import cell_hashes
from firtad.tables.cells.series import as_cells
from firtad.tables.cells.text import NO_VALUE, counted, find_column, quoted, spell, unique_names
from firtad.tables.columns.ids import id_keys
from firtad.tables.columns.keys import key_hashes
from firtad.tables.columns.meanings import Wishes
from firtad.tables.columns.naming import REASONS, TOP_ROW_REASON, TOP_ROWS
from firtad.tables.columns.strays import Strays
from firtad.tables.earlier import WithEarlier
from firtad.tables.source import Source, column_named
from firtad.tables.spill import Spill
from firtad.triage.job import Job
from firtad.triage.listing import EXPLAINED, explained
from firtad.triage.preparing import Roles, Stems, prepare
from firtad.triage.profiles import ROWS, TOTAL, Line, lines_of
from firtad.triage.result import Entities, ScanResult
from firtad.triage.sampling import UNKNOWN, Marked, Survey, survey
from firtad.triage.value import Value

SUSPICIOUS, FEWEST = 3, 10
"""The rows that are named for each entity; and the entities that it takes to compare them."""


def scan_entities(job: Job) -> ScanResult:
    assert job.roles.per is not None
    return _Scan(job, find_column(job.roles.per, job.survey.sample.frame.columns)).run()


class _Scan:
    def __init__(self, job: Job, per: str) -> None:
        self.job, self.per, self.frame, marks = job, per, job.survey.sample.frame, job.survey.sample.marks
        self.table = table = prepare(job.survey, job.roles, job.remembered)
        known, cleared = marks.select("known", "cleared").to_numpy().T
        job.progress("Learning", 0, None)
        fit = job.start(
            table.schema, table.rows, known, cleared, forms=table.forms, comparable=table.comparable, cases=table.cases
        )
        self.model, self.strays, self.nameless = fit.model(fit.train()), Strays(), 0
        self.told, self.cells = table.all_told(self.model.schema), Cells(self.frame, table.forms)
        self.value = None if job.value is None else Value.of(job.value, self.frame, table.schema.columns)
        self.lines = [*lines_of(table.schema, self.cells, table.rows, per)]
        wanted = [name for line in self.lines for name in line.columns]
        self.names = unique_names([per, *wanted, *([f"{self.value.column.name} at risk"] if self.value else [])])

    def run(self) -> ScanResult:
        profiles = pl.concat(self._profiles()).sort("export", "key")
        job = replace(
            self.job, survey=self._survey(profiles), roles=self._roles(), noun="entity", origin=self._origin()
        )
        result = replace(job, value=self.names[-1] if self.value else None).run()
        return self._with_rows(result, profiles.filter(export=0))

    def _survey(self, profiles: pl.DataFrame) -> Survey:
        """With --label, an entity is known if any of its rows is."""
        own, *earlier = [Source(self._table(profiles.filter(export=at))) for at in sorted({0, *profiles["export"]})]
        if own.height < FEWEST:
            raise FirtadError(
                f"--per needs a column with at least {FEWEST} values, and {quoted(self.per)} has {own.height}."
            )
        evidence = self.job.evidence
        if evidence.label is not None:
            known = profiles.filter("given")["key"].unique().sort().to_list()
            evidence = replace(evidence, label=None, cases=evidence.cases._replace(anomalies=known))
        return survey(WithEarlier(own, earlier, None, self.per, None) if earlier else own, evidence, self.job.progress)

    def _roles(self) -> Roles:
        lines, plain = self._lines, self.job.roles.wishes is None
        keys, texts = ([name for name, line in lines.items() if line.role == role] for role in ("key", "text"))
        return Roles(
            self.per,
            ignore=self.names[-1:] if self.value else [],
            keep=[name for name, line in lines.items() if self.table.kept.intersection(line.stems)],
            wishes=None if plain else Wishes(keys, texts, finds_time=False),
            sizes=[name for name in lines if not plain and (name == ROWS or name.startswith(TOTAL))],
            stems=Stems({name: line.stems for name, line in lines.items()}),
        )

    def _origin(self) -> Origin:
        queries = zip(self._lines, (text for line in self.lines for _, text in line.columns.values()), strict=True)
        blanks = self.cells.blanks(self.per, key_hashes(as_cells(self.frame[self.per])) == 0)
        table = self.job.survey.source.stem
        return Origin(table, self.names, self.per, blanks, {name: text for name, text in queries if text})

    @property
    def _lines(self) -> dict[str, Line]:
        """By the name of each column of a profile."""
        return dict(zip(self.names[1:], (line for line in self.lines for _ in line.columns), strict=False))

    def _profiles(self) -> Iterator[pl.DataFrame]:
        """One for each entity in each export, since totals over different periods could not be compared."""
        job, spill, done = self.job, Spill("part"), 0
        for batch, rows in self.table.batches(job.survey, self.model.schema, self.told, self.strays):
            cells = self.cells if job.survey.whole else Cells(batch.frame, self.table.schema.forms(batch.frame))
            lines = {str(at): pl.Series(line.read(cells, rows), nan_to_null=True) for at, line in enumerate(self.lines)}
            frame = batch.marks.select("key", "export", "row", "given", "content").with_columns(
                entity=batch.frame[self.per],
                part=pl.Series(cell_hashes(batch.marks["key"])),
                score=pl.Series(self.model.assess(rows).score),
                value=pl.Series(self.value.amounts(batch.frame)) if self.value else 0,
                **lines,
            )
            spill.add(frame := frame.filter(~pl.col("key").str.to_lowercase().is_in([*NO_VALUE])))
            self.nameless += len(batch) - len(frame)
            job.progress("Summing up", done := done + len(batch), job.survey.census.height)
        hows = [how(pl.col(str(at))) for at, line in enumerate(self.lines) for how, _ in line.columns.values()]
        hows = [pl.first("entity"), *hows, *[pl.sum("value")] * bool(self.value)]
        suspicious = pl.col("row").sort_by(-pl.col("score"), "content", "row").head(SUSPICIOUS)
        for part in spill:
            groups = part.sort("content").group_by("key", "export")  # so that no sum depends on the rows' order
            yield groups.agg(pl.col("given").any(), suspicious, *(how.alias(str(at)) for at, how in enumerate(hows)))

    def _table(self, profiles: pl.DataFrame) -> pl.DataFrame:
        columns = (profiles[str(at)] for at in range(len(self.names)))
        tidy = (
            cells.round_sig_figs(12) if at and cells.dtype.is_float() else cells for at, cells in enumerate(columns)
        )
        return pl.DataFrame(dict(zip(self.names, tidy, strict=True)))

    def _with_rows(self, result: ScanResult, profiles: pl.DataFrame) -> ScanResult:
        source, listed = self.job.survey.source, result.frame
        keys = id_keys(listed[result.id][:EXPLAINED]).alias("key").to_frame()
        numbers = keys.join(profiles.select("key", "row"), on="key", maintain_order="left")["row"].to_list()
        told = [cells.extend_constant(None, len(listed) - len(cells)) for cells in self._about(numbers)]
        after = listed.columns.index(REASONS[-1]) + 1
        notes = [*source.notes, *self.table.schema.notes, *self.strays.notes()]
        notes += self.value.notes if self.value else []
        notes += [f"Left out, with no {quoted(self.per)}: {counted(self.nameless, 'row')}."] * bool(self.nameless)
        return replace(
            result,
            frame=pl.DataFrame([*listed.get_columns()[:after], *told, *listed.get_columns()[after:]]),
            title=source.name,
            notes=(*notes, *result.notes),
            entities=Entities(self.per, source.height, self.table.schema, numbers),
        )

    def _about(self, numbers: list[list[int]]) -> list[pl.Series]:
        """The names of each entity's most suspicious rows, and the main reason for its first."""
        found, rows = self._numbered([row for some in numbers for row in some])
        place, id = {row: at for at, row in enumerate(found.marks["row"])}, self.job.roles.id
        names = found.marks["row"] if id is None else column_named(found.frame, id)
        first = np.array([place[some[0]] for some in numbers], np.intp)
        return [
            pl.Series(TOP_ROWS, [", ".join(spell(names[place[row]]) for row in some) for some in numbers], pl.String),
            explained(self._explainer(), rows[first], found.frame[first], self.job.progress)[0].alias(TOP_ROW_REASON),
        ]

    def _numbered(self, wanted: list[int]) -> tuple[Marked, Rows]:
        found, parts = list[Marked](), list[Rows]()
        for batch, rows in self.table.batches(self.job.survey, self.model.schema, self.told):
            at = batch.where(pl.col("row").is_in(wanted))
            found.append(batch[at])
            parts.append(rows[at])
        return Marked.concat(found), Rows.concat(parts)

    def _explainer(self) -> Explainer:
        """The rows of one entity are not so many cases, so it is told of none, and cites no pattern that they share."""
        table, sample = self.table, self.job.survey.sample
        known = sample.where(pl.col("known"))
        cases = Cases(table.forms[known], [*map(spell, sample.frame[self.per][known])])
        return Explainer(self.model, table.rows[sample.where(UNKNOWN)], sampled=not self.job.survey.whole, cases=cases)
