"""OHDSI's Phenotype Library, with the rows that Circe's own SQL gives on a CDM made for it."""

import random
import tarfile

import pandas as pd

EMPTY_TABLES = dict.fromkeys(("dose_era", "provider", "visit_detail", "concept_relationship"), "none")


def sample_of(public_data, folder, size, seed):
    """Unpack a seeded sample into the folder, and return the rows that it should give."""
    source = public_data / "phenotype_library"
    with tarfile.open(source / "definitions.tar.xz") as archive:
        files = {
            member.name.rpartition("/")[2]: archive.extractfile(member).read()
            for member in archive
            if member.isfile()
        }
    chosen = random.Random(seed).sample(sorted(files), min(size, len(files)))
    for name in chosen:
        (folder / name).write_bytes(files[name])
    expected = pd.read_parquet(source / "expected.parquet")
    expected = expected[
        expected.cohort_definition_id.isin([int(name.removesuffix(".json")) for name in chosen])
    ]
    return expected.sort_values(list(expected.columns), ignore_index=True)
