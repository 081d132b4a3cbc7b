"""A result in a notebook. Notebooks get shared, so these are masked as the page is."""

from typing import Any

import altair as alt

from hdps_duck.report.blocks import Figure, Table
from hdps_duck.report.contents import contents, named_blocks, view_of
from hdps_duck.report.page import templates
from hdps_duck.results.result import Result
from hdps_duck.topics.estimates.section import comparisons
from hdps_duck.topics.sensitivity.section import table


def summary_html(result: Result) -> str:
    """The tables of estimates, without scripts."""
    view = view_of(result)
    chapters = contents(view, {"": (comparisons, table)})
    tables = named_blocks(chapters, Table).values()
    return templates().get_template("notebook.html").render(result=result, view=view, tables=tables)


def charts(result: Result) -> dict[str, Any]:
    figures = named_blocks(contents(view_of(result)), Figure)
    return {name: _chart(figure.spec()) for name, figure in figures.items()}


def _chart(spec: dict[str, Any]) -> Any:
    """Altair finds the class of a spec only by validating it, which is slow."""
    kinds = {"layer": alt.LayerChart, "hconcat": alt.HConcatChart, "vconcat": alt.VConcatChart}
    kinds |= {"concat": alt.ConcatChart, "facet": alt.FacetChart}
    kind: Any = next((kind for key, kind in kinds.items() if key in spec), alt.Chart)
    return kind.from_dict(spec, validate=False)
