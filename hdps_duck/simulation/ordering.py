"""Putting records in date order, as a hospital's extracts are, without holding them all."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hdps_duck.simulation.codes import RECORD, Records

RECORDS_IN_A_CHUNK = 2_000_000


class DateOrder:
    """A bucket sort: records go to one file for each span of days, and each file is sorted alone."""

    def __init__(self, folder: Path, days_in_a_span: int) -> None:
        folder.mkdir()
        self.folder = folder
        self.days_in_a_span = days_in_a_span

    def add(self, records: Records) -> None:
        records = _sorted(records)
        spans = records["day"] // self.days_in_a_span
        for part in np.split(records, np.flatnonzero(np.diff(spans)) + 1) if len(records) else ():
            with (self.folder / str(part["day"][0] // self.days_in_a_span)).open("ab") as file:
                part.tofile(file)

    def chunks(self) -> Iterator[Records]:
        """Every record by date, and within a date as added. There is always a chunk, if an empty one."""
        parts = [np.empty(0, RECORD)]
        for path in sorted(self.folder.iterdir(), key=lambda path: int(path.name)):
            if sum(map(len, parts)) >= RECORDS_IN_A_CHUNK:
                yield np.concatenate(parts)
                parts = []
            parts.append(_sorted(np.fromfile(path, RECORD)))
            path.unlink()
        yield np.concatenate(parts)


def _sorted(records: Records) -> Records:
    # As 16-bit numbers, days get numpy's radix sort. The scenario's dates span fewer days than that holds.
    days = records["day"]
    return records.take(np.argsort((days - days.min(initial=2**30)).astype(np.uint16), kind="stable"))
