"""The commented study file that goes with a simulated database."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hdps_duck.simulation.forms.cohort import CohortForm
from hdps_duck.simulation.people import COVARIATES

_templates = Environment(
    loader=PackageLoader("hdps_duck.simulation"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)


def study_text(form: CohortForm, suffix: str, template: str | None = None, **values: Any) -> str:
    """Render the form's template, or another. `suffix` turns a table's name into its file's."""
    return _templates.get_template(template or form.template).render(
        form=form,
        scenario=form.scenario,
        outcomes=form.world.outcomes,
        covariates=COVARIATES[: form.scenario.covariates],
        suffix=suffix,
        **values,
    )
