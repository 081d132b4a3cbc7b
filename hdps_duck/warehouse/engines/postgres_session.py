"""Connecting to PostgreSQL, and putting its errors into words."""

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from hdps_duck.errors import InputError
from hdps_duck.warehouse.engines import ModelError
from hdps_duck.warehouse.engines.server import RERUN

RIGHTS = "The role needs USAGE and SELECT on the sources, and USAGE and CREATE on the work schema."
_DEFAULTS = {"connect_timeout": "20", "fallback_application_name": "hdps-duck", "keepalives_idle": "60"}
# Classes of SQLSTATE that the user can put right: connection, data, rights, resources, and intervention.
_REMEDIES = {
    "42501": RIGHTS,
    "25006": "The work schema must be on a server that can be written to.",
    "22": "Correct that value in the source, or read it through a view that does.",
    "53": "Free space on the server, or lower `work_mem` in warehouse.settings.",
    "57014": "If a time limit stopped it, raise `statement_timeout` in warehouse.settings.",
}


def connect(url: str) -> psycopg.Connection:
    """Connect as the URL says. libpq takes the rest, the password included, from the environment."""
    try:
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except psycopg.Error as error:
        remedy = "Check the URL and that the server is up. A password comes from PGPASSWORD or PGPASSFILE."
        raise InputError(f"database: cannot connect to {url}: {_said(error)}. {remedy}") from None


def explained(error: psycopg.Error, name: str, *, is_lost: bool) -> InputError | ModelError:
    """Our error for the driver's. `name` says what was running."""
    if is_lost:
        return InputError(f"{name}: the connection to PostgreSQL was lost ({_said(error)}). {RERUN}")
    remedy = "".join(text for state, text in _REMEDIES.items() if (error.sqlstate or "").startswith(state))
    if name == "warehouse.settings":
        remedy = "Correct or remove it."
    if remedy or isinstance(error, psycopg.OperationalError):
        return InputError(f"{name}: PostgreSQL says: {_said(error)}. {remedy or RERUN}")
    return ModelError(f"{name} failed: {error}")


def _said(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]
