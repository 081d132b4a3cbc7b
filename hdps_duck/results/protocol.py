"""Digests of a study's protocol, by which the sites of a network study show that they ran the same one.

They leave out where the data are, how the files are written, and how the result is shown. They take in what
the study's other files hold: code lists, concept sets, cohort definitions, models and a saved risk score.
"""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from hdps_duck.folders import file_digest
from hdps_duck.registry import on_first_use
from hdps_duck.sources.paths import resolve
from hdps_duck.study.source import FileSettings
from hdps_duck.study.study import Study
from hdps_duck.warehouse.variables import study_variables

_LOCAL_BLOCKS = {"format_version", "name", "folder", "database", "warehouse", "resources", "report", "labels"}
# In a block that names a table, these keys say where it is, how it is written, or when its data begin.
_LOCAL_KEYS = {
    *FileSettings.model_fields,
    *("from", "computed", "id", "id_zeros", "min_matched", "data_start", "vocabulary", "tables"),
}
_UNORDERED = {"codes", "except", "concepts", "exclude", "covariates", "categorical"}

_file_digests = on_first_use("hdps_duck.warehouse.own_models:file_digests")


def protocol_digests(study: Study) -> dict[str, str]:
    """A digest of each block, so that a difference can be named."""
    blocks = {key: block for key, block in study_variables(study).items() if key not in _LOCAL_BLOCKS}
    blocks["analysis"] |= {"ranking": study.analysis.ranking}  # the vars name the formula that it starts from
    blocks["sensitivity"] |= {name: protocol_digests(own) for name, own in study.designs().items()}
    if study.omop:
        blocks["omop"]["cohorts"] = {
            name: own["digest"] for name, own in (blocks["omop"]["cohorts"] or {}).items()
        }
    # A staging model says where a site's data are.
    own = {name: resolve(file, study.folder) for name, file in study.models.items() if "_stg_" not in name}
    blocks["models"] = own and _file_digests(own)
    if saved := study.risk_score and study.risk_score.saved:
        blocks["risk_score"]["saved"] = file_digest(resolve(str(saved), study.folder))
    texts = {
        key: json.dumps(_shared(block), sort_keys=True, default=_as_text) for key, block in blocks.items()
    }
    return {key: sha256(text.encode()).hexdigest() for key, text in texts.items()}


def _shared(value: Any, key: str = "") -> Any:
    """Some settings without their local keys, and with lists whose order means nothing sorted."""
    if isinstance(value, Mapping):
        local = _LOCAL_KEYS if "from" in value else ()
        return {name: _shared(item, name) for name, item in value.items() if name not in local}
    if isinstance(value, list):
        return sorted(map(_shared, value), key=str) if key in _UNORDERED else list(map(_shared, value))
    return value


def _as_text(value: Any) -> str:
    """A date or a path as it is written, and an object from Python by its type."""
    return type(value).__name__ if hasattr(value, "fit") or hasattr(value, "columns") else str(value)
