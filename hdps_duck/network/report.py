"""The pooled report, drawn from the pooled tables alone."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from hdps_duck import formats
from hdps_duck.fit import role_of
from hdps_duck.network.bundles import Bundle
from hdps_duck.network.meta_analysis import MEAN_PRIOR_SD, TAU_PRIOR_SD
from hdps_duck.network.tables import POOLED, WITHHELD
from hdps_duck.report import wording
from hdps_duck.report.blocks import (
    Block,
    Chapter,
    Columns,
    Failure,
    Headline,
    Link,
    Panel,
    Table,
    Text,
    Verdict,
    analysis_of,
    measure_of,
    tabulate,
)
from hdps_duck.report.estimates import by_measure, estimate_text, forest, of_measure, verdict
from hdps_duck.report.labels import labelled_tables
from hdps_duck.report.outline import numbered
from hdps_duck.report.overview import overview
from hdps_duck.report.page import Page
from hdps_duck.study.run_settings import DisplayLabels

Tables = Mapping[str, pd.DataFrame]
POOLINGS = {"fixed": "Fixed effect", "random": "Random effects"}
FAILURES = {
    "power": Failure(
        "Power",
        "The sites together have too few events to detect a plausible effect.",
        (),
        "Add sites, or follow patients for longer.",
    ),
    "systematic error": Failure(
        "Systematic error",
        "The pooled negative controls show bias that is left. See",
        (Link("their estimates", table="controls"),),
        "Read the calibrated estimate, and look for a more similar comparator.",
    ),
}

METHODS = (
    "Every site ran the same protocol on its own data, and shared aggregate results alone. Hazard ratios were"
    " pooled from each site's likelihood profile, so a site counted even if an arm had no event. Profiles of"
    " weighted analyses were scaled to their robust variance.",
    "The fixed effect is the maximum of the summed profiles, with a likelihood-ratio interval. "
    "The random-effects"
    " estimate is the posterior mean of normally distributed log hazard ratios, with a central 95% credible"
    f" interval. Its priors were normal for the mean (SD {MEAN_PRIOR_SD:g}) and half-normal for tau, "
    "the standard"
    f" deviation between sites (scale {TAU_PRIOR_SD:g}). "
    "Q is the likelihood-ratio test of one effect at all sites.",
)
OTHER_MEASURES = (
    "Other measures were pooled by the inverse of their variances. "
    "Their random effects used Paule and Mandel's"
    " tau and the modified interval of Knapp and Hartung."
)
CALIBRATION = (
    "Each negative control was pooled in the same way, over the same sites. "
    "A normal distribution of systematic"
    " error was fitted to those estimates, and calibrated the interval and the p-value."
)


def pooled_page(bundles: Sequence[Bundle], tables: Tables, *, include_failed: bool) -> str:
    labels = bundles[0].record.labels
    shown = DisplayLabels(**{kind: labels.get(kind, {}) for kind in DisplayLabels.model_fields})
    tables = labelled_tables(tables, shown)
    estimates = tables["estimates"]
    parts = {"Pooled estimates": _answer, "Sites": _sites, "Leaving one site out": _leaving_one_out}
    chapters = {title: Chapter(title, []) for title in (*parts, "Negative controls")}
    if blocks := list(_every_outcome(estimates)):
        chapters["Pooled estimates"].panels.append(Panel("", "", blocks))
    samples = {name: dict(list(table.groupby(["outcome", "target"]))) for name, table in tables.items()}
    for outcome, target in estimates[["outcome", "target"]].drop_duplicates().itertuples(index=False):
        own = {name: rows[outcome, target] for name, rows in samples.items() if (outcome, target) in rows}
        for title, build in parts.items():
            chapters[title].panels.append(Panel(outcome, target, list(build(own))))
    for target, rows in tables["controls"].groupby("target", sort=False) if "controls" in tables else ():
        chapters["Negative controls"].panels.append(Panel("", str(target), list(_controls(rows))))
    methods = Chapter("Methods", [Panel("", "", list(_methods(bundles, tables, include_failed)))])
    page = Page(
        bundles[0].study_name,
        f"{formats.several(len(bundles), 'site')} pooled with hdps-duck {version('hdps-duck')}. Counts are as"
        " each site shared them, rounded or masked.",
        ["Sites whose diagnostics fail are included."] * include_failed,
        list(estimates["target"].unique()),
        estimates["comparator"].iloc[0],
        list(estimates["outcome"].unique()),
    )
    filled = [each for each in chapters.values() if any(panel.blocks for panel in each.panels)]
    return page.render(numbered([*filled, methods]))


def _every_outcome(estimates: pd.DataFrame) -> Iterator[Block]:
    analysis = main_analysis(estimates)
    rows = estimates[(estimates["analysis"] == analysis) & (estimates["pooling"] == "random")]
    columns: Columns = {
        "Sites": lambda row: str(row.sites),
        "I²": lambda row: formats.percent(row.i_squared, 0),
    }
    note = f"The {wording.analysis_name(analysis)} analysis, pooled with random effects."
    return overview(rows, columns | {"Diagnostics": verdict}, note)


def main_analysis(rows: pd.DataFrame) -> str:
    """The primary analysis or, in a study without one, the most adjusted of the built-in ones."""
    names = list(rows["analysis"].unique())
    return ([name for name in names if role_of(name) != "sensitivity"] or names)[-1]


def _main(own: Tables, table: str) -> tuple[str, pd.DataFrame]:
    """The name of the leading measure, and a table's rows for that measure and the main analysis."""
    analysis = main_analysis(own["estimates"])
    measure, _ = next(by_measure(own["estimates"]))
    rows = of_measure(own[table], measure)
    return measure, rows[rows["analysis"] == analysis]


def _answer(own: Tables) -> Iterator[Block]:
    (measure, pooled), (_, sites) = _main(own, "estimates"), _main(own, "sites")
    rows = list(pooled.itertuples())
    first, used = rows[0], sites.loc[sites["status"] == POOLED, "site"]
    answers = [(f"{measure}, {POOLINGS[row.pooling].lower()}", *_parts(row)) for row in rows]
    remark = (
        f"{analysis_of(first)} analysis, pooled over {len(used)} of {formats.several(len(sites), 'site')}."
    )
    if heterogeneity := _heterogeneity(first):
        remark += f" Heterogeneity: {heterogeneity}."
    checks = (
        ("power", Verdict(first.check_mdrr), _said("detectable ratio", first.mdrr)),
        ("systematic error", Verdict(first.check_ease), _said("expected size", first.ease)),
    )
    failures = tuple(FAILURES[name] for name, result, _ in checks if result == "fail")
    yield Headline(
        f"{first.target} against {first.comparator}: {first.outcome}",
        tuple(answers),
        remark,
        checks,
        failures,
    )
    for status, left in sites[sites["status"] != POOLED].groupby("status", sort=False):
        yield Text(
            f"Missing from this estimate: {formats.listed(left['site'])} ({status}).{_remedy(str(status))}",
            True,
        )
    labels = sites["site"] + sites["status"].map(lambda status: "" if status == POOLED else " (missing)")
    drawn = [sites.assign(label=labels, heading="Sites", primary=False, check_mdrr="not run")]
    drawn.append(pooled.assign(label=pooled["pooling"].map(POOLINGS), heading="Pooled", primary=True))
    yield from forest(
        "sites", f"{measure} at each site, and pooled", measure, pd.concat(drawn, ignore_index=True)
    )
    columns: Columns = {
        "Analysis": analysis_of,
        "Measure": measure_of,
        "Pooling": lambda row: POOLINGS[row.pooling],
    }
    columns |= {"Sites": lambda row: str(row.sites), "Estimate (95% CI)": _estimate_or_status}
    if own["estimates"]["negative_controls"].any():
        columns["Calibrated (95% CI)"] = lambda row: wording.interval(
            row.calibrated_estimate, row.calibrated_ci_lower, row.calibrated_ci_upper, 1
        )
    columns |= {
        "I²": lambda row: formats.percent(row.i_squared, 0),
        "Tau": lambda row: wording.digits(row.tau, 2),
    }
    yield Table("estimates", "Every analysis", tabulate(own["estimates"], columns), page_size=20)


def _parts(row: Any) -> tuple[str, str]:
    estimate, limits = wording.effect_parts(row)
    return (estimate, f"95% CI {limits}") if estimate else ("not estimable", "")


def _said(words: str, value: float) -> str:
    return "" if pd.isna(value) else f"{words} {formats.number(value)}"


def _heterogeneity(row: Any) -> str | None:
    if pd.isna(row.q):
        return None
    return (
        f"I² {formats.percent(row.i_squared, 0)}, Q {formats.number(row.q, 1)}, "
        f"p {wording.p_value(row.p_heterogeneity)}"
    )


def _remedy(status: str) -> str:
    if status != WITHHELD:
        return ""
    return (
        " Leaving out sites for their few events can bias the estimate. "
        "A site can share the profile of a hazard"
        " ratio with `export --share-small-profiles`."
    )


def _estimate_or_status(row: Any) -> str:
    return wording.effect(row) or row.status


def _sites(own: Tables) -> Iterator[Block]:
    def both(name: str) -> Any:
        return lambda row: " / ".join(
            formats.count(getattr(row, f"{name}_{side}")) or formats.MASKED
            for side in ("target", "comparator")
        )

    columns: Columns = {"Analysis": analysis_of, "Measure": measure_of, "Site": lambda row: row.site}
    columns |= {"Patients": both("n"), "Events": both("events"), "Estimate (95% CI)": wording.effect}
    columns |= {"Diagnostics": verdict, "In the pool": lambda row: row.status}
    rows = own["sites"].sort_values(
        "analysis", key=lambda names: names != main_analysis(own["sites"]), kind="stable"
    )
    note = (
        "Patients and events are those of the target, then the comparator. "
        "A lack of power leaves no site out."
    )
    yield Table("sites", "Each site's result", tabulate(rows, columns), note, page_size=20)


def _leaving_one_out(own: Tables) -> Iterator[Block]:
    if "leave_one_out" in own and len((found := _main(own, "leave_one_out"))[1]):
        measure, rows = found
        rows = rows.assign(label="Without " + rows["without"], heading=rows["pooling"].map(POOLINGS))
        yield from forest("leave one out", f"{measure} without each site in turn", measure, rows)


def _controls(rows: pd.DataFrame) -> Iterator[Block]:
    columns: Columns = {"Control": lambda row: row.outcome, "Analysis": analysis_of, "Measure": measure_of}
    columns |= {"Pooling": lambda row: POOLINGS[row.pooling], "Among": lambda row: row.among}
    columns |= {"Sites": lambda row: str(row.sites), "Estimate (95% CI)": estimate_text}
    rows = rows.sort_values("analysis", key=lambda names: names != main_analysis(rows), kind="stable")
    shown = rows.head(2000)
    note = "A control lacks any site that withheld it for small counts." + wording.first_of(
        len(shown), len(rows)
    )
    yield Table(
        "controls", "Pooled negative controls, whose true ratio is 1", tabulate(shown, columns), note, 20
    )


def _methods(bundles: Sequence[Bundle], tables: Tables, include_failed: bool) -> Iterator[Block]:
    measures = set(tables["estimates"]["measure"])
    yield from map(Text, METHODS if "hazard_ratio" in measures else ())
    yield from map(
        Text, [OTHER_MEASURES] * bool(measures - {"hazard_ratio"}) + [CALIBRATION] * ("controls" in tables)
    )
    fate = "was still included" if include_failed else "was left out"
    yield Text(
        f"A site whose analysis failed a diagnostic other than power {fate}. "
        "Each site's own report describes the"
        " design and the analyses."
    )
    rows = [(each.site, each.version) for each in bundles]
    yield Table("bundles", "The sites", pd.DataFrame(rows, columns=["Site", "Release of hdps-duck"]))
