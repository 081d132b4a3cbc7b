"""A result in a notebook. Notebooks get shared, so what they show is masked as the page is."""

from typing import Any

import altair as alt

from hdps_duck.report.blocks import Figure, Table
from hdps_duck.report.contents import contents, named_blocks, registered_sections, view_of
from hdps_duck.report.page import templates
from hdps_duck.report.section import Section
from hdps_duck.results.result import Result


def summary_html(result: Result) -> str:
    """The tables of estimates, as HTML without scripts."""
    view = view_of(result)
    summaries = [Section(each.title, each.in_notebook) for each in registered_sections()]
    tables = named_blocks(contents(view, summaries), Table).values()
    return templates().get_template("notebook.html").render(result=result, view=view, tables=tables)


def charts(result: Result) -> dict[str, Any]:
    """Every figure as an Altair chart, under the name of its exported file."""
    figures = named_blocks(contents(view_of(result)), Figure)
    return {name: _chart(figure.spec()) for name, figure in figures.items()}


def _chart(spec: dict[str, Any]) -> Any:
    """The class of chart is chosen here, since Altair would find it by validating the spec, which is slow."""
    kinds = {"layer": alt.LayerChart, "hconcat": alt.HConcatChart, "vconcat": alt.VConcatChart}
    kinds |= {"concat": alt.ConcatChart, "facet": alt.FacetChart}
    kind: Any = next((kind for key, kind in kinds.items() if key in spec), alt.Chart)
    return kind.from_dict(spec, validate=False)
