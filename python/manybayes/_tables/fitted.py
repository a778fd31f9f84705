"""Models with what ties them to a table, and how the rows of one reach them."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from narwhals.dtypes import DType
from numpy.typing import NDArray

from manybayes._attachments import Attachments, ColumnRoles, Path, PooledNoise, file_kind
from manybayes._context import Context
from manybayes._errors import FileError
from manybayes._keys import KeyIndex
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._prior import Prior
from manybayes._progress import pooling_progress, progress_bar
from manybayes._summary import Summary
from manybayes._tables import design
from manybayes._tables.frames import Frame, find_column, get_column
from manybayes._tables.learning import learn_prior, warn
from manybayes._tables.rows import RowCounts, TableRows, read_rows
from manybayes._tables.times import Time, holds_dates, read_as_of


@dataclass
class Fitted:
    """What a model file holds, and what is known of the latest table."""

    models: Summary | Posterior
    columns: ColumnRoles
    keys: KeyIndex | None
    """None if there is just one model."""
    prior: Prior | None = None
    """What a summary is conditioned on. None while it is still to be learned from the rows so far."""
    noise: PooledNoise | None = None
    """Says that the prior is a learned one, and how."""
    pooled: PooledPrior | None = None
    row_counts: RowCounts = dataclasses.field(default_factory=RowCounts)
    library: str | None = None
    key_dtypes: dict[str, DType] = dataclasses.field(default_factory=dict)
    conditioned: Posterior | None = None
    """A summary's posterior, once it has been asked for."""

    @classmethod
    def load(cls, path: Path, context: Context) -> Self:
        kind: type[Summary | Posterior] = Summary if file_kind(path) == "summary" else Posterior
        models, found = kind.load_with_attachments(path, context=context)
        if found.columns is None or (found.keys is None and models.models != 1):
            raise FileError(f"{path}: was saved without the keys or the column roles that tie its models to a table")
        if kind is Summary and found.prior is None and found.pooled is None:
            raise FileError(f"{path}: was saved without a prior")
        return cls(models, found.columns, found.keys, found.prior, found.pooled)

    def save(self, path: Path) -> None:
        self.learn()
        self.models.save(path, Attachments(keys=self.keys, columns=self.columns, prior=self.prior, pooled=self.noise))

    @property
    def logistic(self) -> bool:
        return isinstance(self.models, Posterior) and self.models.family == "logistic"

    def read(self, frame: Frame, **changed_roles: Any) -> TableRows:
        """Changes nothing, so a bad table leaves the models as they were."""
        roles = dataclasses.replace(self.columns, **changed_roles)
        time = find_column(frame, roles.time)
        if time is not None and not roles.dates and self.latest_time() is None:
            roles = dataclasses.replace(roles, dates=holds_dates(time))
        return read_rows(frame, roles, logistic=self.logistic, known=self.keys)

    def ids_of(self, rows: TableRows, *, insert: bool) -> NDArray[np.int64] | None:
        if self.keys is None or rows.keys is None:
            return None
        try:
            return rows.keys.ids_in(self.keys, insert=insert)
        finally:
            if len(self.keys) > self.models.models:
                self.models.add_models(len(self.keys) - self.models.models)

    def absorb(self, frame: Frame, rows: TableRows, ids: NDArray[np.int64] | None, *, in_place: bool = False) -> None:
        self.expire()
        with progress_bar("Fitting", "rows", rows.row_counts.used) as advance:
            self.models = design.absorb(self.models, rows, ids, advance, in_place=in_place)
        self.columns, self.row_counts, self.library = rows.roles, rows.row_counts, str(frame.implementation.value)
        self.key_dtypes = {name: get_column(frame, name).dtype for name in rows.roles.keys}
        if rows.extreme is not None and rows.extreme.any():
            models = self.models  # Any prior shows the rejections, and the pooled one is not due yet.
            posterior = models.condition(Prior.flat(models.features)) if isinstance(models, Summary) else models
            if rejected := posterior.describe(outputs=["rejected_rows"]).rejected_rows.sum():
                warn(f"the models have rejected {rejected} row(s), with numbers so large that their squares overflow")

    def expire(self) -> None:
        """Drops what was worked out from the rows so far."""
        self.conditioned = None
        if isinstance(self.models, Summary) and self.noise is not None:
            self.prior = self.pooled = None

    def learn(self, as_of: Time | None = None) -> None:
        """Learns a summary's prior, if that is still to be done."""
        summary = self.models
        if not isinstance(summary, Summary) or self.prior is not None or self.noise is None:
            return
        noise, time = self.noise, self.report_time(as_of)
        with pooling_progress() as progress:
            self.pooled = learn_prior(
                summary.models, lambda: summary.pool(noise=noise, as_of=time, progress=progress), keyed=bool(self.keys)
            )
        self.prior = Prior.flat(summary.features) if self.pooled is None else self.pooled.prior

    def posterior(self) -> Posterior:
        if isinstance(self.models, Posterior):
            return self.models
        if self.conditioned is None:
            self.learn()
            assert self.prior is not None
            self.conditioned = self.models.condition(self.prior)
        return self.conditioned

    def latest_time(self) -> float | None:
        latest = float(np.max(self.models.times, initial=-np.inf))
        return None if latest == -np.inf else latest

    def report_time(self, as_of: Time | None) -> float | None:
        return report_time(as_of, self.latest_time(), self.models.half_life, self.columns.dates)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"conditioned": None}


def report_time(as_of: Time | None, latest: float | None, half_life: float | None, dates: bool) -> float | None:
    """The time that results are as of, given that of the latest row."""
    if as_of is None:
        return latest
    if half_life is None:
        raise ValueError("as_of is given, but the models have no half-life, so they do not change with time")
    time = read_as_of(as_of, dates=dates)
    if latest is not None and time < latest:
        warn("as_of is before the latest row; a model with later rows keeps them, and is as of its latest")
    return time
