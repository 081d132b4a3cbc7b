"""The section Model tuning: what the data chose in each model, and the columns that it could not use."""

from collections.abc import Iterator

from hdps_duck import formats
from hdps_duck.report.blocks import Block, Columns, Table, Text, analysis_of, tabulate
from hdps_duck.report.section import Section, part, reads_no_outcome
from hdps_duck.report.view import View


@reads_no_outcome()
@part("sample", "tuning")
def choices(view: View) -> Iterator[Block]:
    columns: Columns = {
        "Analysis": analysis_of,
        "Quantity": lambda row: row.parameter,
        "Value": lambda row: (
            formats.count(row.value) if float(row.value).is_integer() else f"{row.value:.4g}"
        ),
    }
    note = (
        "Penalties are on the scale of glmnet's lambda. Where a model was fitted in folds, values are their"
        " mean."
    )
    yield Table(
        "tuning", f"What the data chose, {view.versus}", tabulate(view["tuning"], columns), note, page_size=30
    )


@reads_no_outcome()
@part("sample", "coefficients")
def collinear(view: View) -> Iterator[Block]:
    rows = view.rows("coefficients", view.answer)
    dropped = rows.loc[rows["collinear"], "term"]
    if len(dropped):
        yield Text(
            f"Left out of the primary model for {view.versus}, as constant or collinear with earlier columns:"
            f" {formats.listed(dropped)}."
        )


SECTION = Section("Model tuning", [choices, collinear])
