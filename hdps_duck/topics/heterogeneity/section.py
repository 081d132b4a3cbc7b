"""The section Differences in effect: the estimate in each quartile of the predicted effect."""

from collections.abc import Iterator

from hdps_duck import formats
from hdps_duck.report.blocks import Block, Columns, Table, analysis_of, measure_of, tabulate
from hdps_duck.report.estimates import estimate_text
from hdps_duck.report.section import Section, part
from hdps_duck.report.view import View


@part("sample", "heterogeneity")
def quartiles(view: View) -> Iterator[Block]:
    rows = view["heterogeneity"]
    columns: Columns = {
        "Analysis": analysis_of,
        "Quartile": lambda row: formats.count(row.quartile),
        "Patients": lambda row: formats.count(row.n_target + row.n_comparator),
        "Measure": measure_of,
        "Estimate (95% CI)": estimate_text,
    }
    note = (
        "Patients are grouped by the difference that was predicted for them out of fold, lowest first. "
        "Estimates that rise from one quartile to the next are evidence that the effect varies."
    )
    title = f"Effect by quartile of predicted effect, {view.versus}"
    yield Table("heterogeneity", title, tabulate(rows, columns), note)


SECTION = Section("Differences in effect", [quartiles])
