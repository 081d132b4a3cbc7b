"""The effect in each quartile of what a causal forest or an X-learner predicted."""

from collections.abc import Iterator

from hdps_duck import formats
from hdps_duck.report.blocks import Block, Columns, Table, tabulate
from hdps_duck.report.estimates import estimate_text
from hdps_duck.report.view import View, part


@part("sample", "heterogeneity")
def quartiles(view: View) -> Iterator[Block]:
    rows = view["heterogeneity"]
    columns: Columns = {
        "Analysis": lambda row: formats.analysis_name(row.analysis),
        "Quartile": lambda row: formats.count(row.quartile),
        "Patients": lambda row: formats.count(row.n_target + row.n_comparator),
        "Measure": lambda row: formats.measure_name(row.measure, row.horizon_days),
        "Estimate (95% CI)": estimate_text,
    }
    note = (
        "Patients are grouped by the difference that was predicted for them out of fold, lowest first. "
        "Estimates that rise from one quartile to the next are evidence that the effect varies."
    )
    title = f"Effect by quartile of predicted effect, {view.versus}"
    yield Table("heterogeneity", title, tabulate(rows, columns), note)
