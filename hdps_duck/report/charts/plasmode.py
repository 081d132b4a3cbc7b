"""Charts of a plasmode simulation."""

from typing import Any

import altair as alt

from hdps_duck.report.charts.base import BLUE, ROWS, WIDTH, chart, hover, reference


@chart
def bias_and_coverage(bias_title: str) -> Any:
    """Rows: analysis; bias and coverage, each with its _lower, _upper and _text."""
    details = hover(analysis="Analysis", bias_text="Bias (MCSE)", coverage_text="Coverage (MCSE)")

    def panel(field: str, title: str, ideal: float, first: bool, **x: Any) -> Any:
        y = alt.Y("analysis:N", sort=None, axis=alt.Axis(title=None, labels=first, ticks=first))
        base = alt.Chart(ROWS).encode(y=y, tooltip=details)
        return alt.layer(
            reference(x=ideal),
            base.mark_rule(color=BLUE, strokeWidth=1.5).encode(
                x=alt.X(f"{field}_lower:Q", title=title, **x), x2=f"{field}_upper:Q"
            ),
            base.mark_point(filled=True, color=BLUE, size=60, opacity=1).encode(x=f"{field}:Q"),
        ).properties(width=(WIDTH - 160) // 2, height=alt.Step(22))

    share = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%", tickCount=5)}
    return alt.hconcat(
        panel("bias", bias_title, 0, True, scale=alt.Scale(padding=10), axis=alt.Axis(tickCount=5)),
        panel("coverage", "Coverage of the 95% interval", 0.95, False, **share),
    )
