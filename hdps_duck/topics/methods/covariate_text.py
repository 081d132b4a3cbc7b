"""How the covariates were chosen and entered the model, in the words of a methods section."""

from collections import defaultdict
from collections.abc import Iterator

from hdps_duck import formats
from hdps_duck.covariates.outcome_blind import RANKING_MODELS, shares_model, shares_selection
from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.fit import SPLINE_KNOTS
from hdps_duck.registry import RANKINGS
from hdps_duck.report import wording
from hdps_duck.report.blocks import reference
from hdps_duck.report.labels import readable
from hdps_duck.report.view import View
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.cohort import Cohort
from hdps_duck.study.design import candidate_dimensions
from hdps_duck.study.dimension import Dimension
from hdps_duck.study.study import Study
from hdps_duck.topics.methods import record_text
from hdps_duck.topics.methods.record_text import CodeNames

CUTOFFS = {
    "exact": "at least the median number of times, and at least the 75th percentile",
    "floor": "at least the median number of times, and at least the 75th percentile, both rounded down",
    "above": "more than the median number of times, and more than the 75th percentile",
}

AUTO_K = "where k was one for every 25 patients of the smaller arm, and at most 500"
MOST_DIMENSIONS = 8  # that the prose describes one by one. Their table has them all.
_HANDLED = {
    "own level": "formed a level of their own",
    "median and indicator": "got the median and an indicator",
}


def predefined_names(cohort: Cohort) -> list[str]:
    return list(dict.fromkeys([*cohort.covariates, *cohort.categorical, *cohort.coded]))


def predefined_sentences(view: View) -> Iterator[str]:
    """A model of the user's may add covariates, which only the tables know of."""
    names = dict.fromkeys([*predefined_names(view.study.cohort), *view.predefined_covariates])
    yield (
        f"The predefined covariates were {formats.listed(names, 200)}."
        if names
        else "No covariate was predefined."
    )
    yield from level_sentences(view.study.cohort)
    if len(view["missing"]):
        for how, lacking in view["missing"].groupby("handling")["covariate"].unique().items():
            handled = _HANDLED.get(how, f"were handled by {how}")
            yield f"Missing values of {formats.listed(lacking)} {handled}."
    yield number_sentences(view)


def level_sentences(cohort: Cohort) -> Iterator[str]:
    if cohort.categorical:
        yield f"The values of {formats.listed(cohort.categorical, 200)} were taken as categories."
    if cohort.age_groups:
        yield f"A new age group began at {formats.listed(cohort.age_groups)} years."
    for name, category in cohort.categories.items():
        without = f", or {readable(category.otherwise)} without one" if category.otherwise else ""
        yield f"The level of {name} was that of the latest record{without}."


def cluster_sentences(cohort: Cohort) -> Iterator[str]:
    if cohort.cluster:
        yield f"Variances were clustered by {cohort.cluster}."


def number_rule(settings: Analysis) -> str:
    return {
        "linear": "Numbers entered the propensity model as straight lines.",
        "spline": "Numbers with more than two values entered the propensity model as natural cubic splines.",
        "auto": (
            "A number entered the propensity model as a straight line or, if that left its distribution"
            " unbalanced beyond chance, as a natural cubic spline. This choice did not read the outcome."
        ),
    }[settings.numeric_terms]


def number_sentences(view: View) -> str:
    """How the predefined numbers entered the score of the analysis that gives the answer."""
    settings, has_numbers = view.settings, (view["balance"]["kind"] == "measurement").any()
    if view.by_risk_alone or not has_numbers:
        return ""
    if settings.numeric_terms == "linear":
        return number_rule(settings)
    repeated = settings.numeric_terms == "auto" and (len(view["subgroups"]) or len(view["imputation"]))
    again = " The choice was made afresh in each subgroup or imputed data set." if repeated else ""
    return f"{number_rule(settings)} {_splines_used(view)}{again}"


def _splines_used(view: View) -> str:
    """Which numbers got a spline. Each sample chooses for itself, so it is named unless all chose alike."""
    samples: dict[str, list[str]] = defaultdict(list)
    for row in view["tuning"].itertuples():
        if row.analysis == view.answer and row.parameter.startswith(SPLINE_KNOTS):
            term = f"{row.parameter.removeprefix(SPLINE_KNOTS)} ({row.value:g} knots)"
            samples[term].append(f"{row.target} with the outcome {row.outcome}")
    everywhere = len(view.targets) * len(view.outcomes)
    terms = [
        term if len(where) == everywhere else f"{term} in the analysis of {formats.listed(where, 3)}"
        for term, where in samples.items()
    ]
    return f"A spline was used for {'; '.join(terms)}." if terms else "No number got a spline."


def dimension_rows(study: Study, names: CodeNames, secret: set[str]) -> list[dict[str, str]]:
    """The table of dimensions: those of candidates, and then those that only served code lists."""
    every = candidate_dimensions(study) | study.dimensions
    return [
        {
            "Dimension": readable(name),
            "Records": "; ".join(record_text.record_rules(name, each, study.cohort)) or "all",
        }
        | _candidate_cells(name, each, study.cohort, names, is_secret=name in secret)
        for name, each in sorted(every.items(), key=lambda entry: not entry[1].candidates)
    ]


def candidate_rows(study: Study, secret: set[str]) -> list[dict[str, str]]:
    return dimension_rows(study, {}, secret)[: len(candidate_dimensions(study))]


def _candidate_cells(
    name: str, dimension: Dimension, cohort: Cohort, names: CodeNames, *, is_secret: bool
) -> dict[str, str]:
    cells = {
        "Window": record_text.window_text(dimension, cohort),
        "Granularity": record_text.granularity(dimension),
        "Recurrence counts": "days with the code" if dimension.distinct_days else "records",
        "Excluded codes": record_text.exclusions(name, dimension, names, is_secret=is_secret),
    }
    if dimension.candidates:
        return cells
    codes = "; ".join(["whole codes", *record_text.spelling(dimension)])
    return dict.fromkeys(cells, wording.NOTHING) | {"Window": "that of each code list", "Granularity": codes}


def dimension_sentences(study: Study, secret: set[str]) -> Iterator[str]:
    """The table of dimensions, as a sentence for each of its cells."""
    openings = {
        "Records": "the rule for records was:",
        "Window": "the window was",
        "Granularity": "the granularity was",
        "Recurrence counts": "recurrence counted",
        "Excluded codes": "the excluded codes were",
    }
    for row in dimension_rows(study, {}, secret):
        filled = {
            heading: opening for heading, opening in openings.items() if row[heading] != wording.NOTHING
        }
        yield from (
            f"For {row['Dimension']}, {opening} {row[heading]}." for heading, opening in filled.items()
        )


def source_sentences(view: View) -> Iterator[str]:
    """Where the empirical covariates came from, and what was kept out of them."""
    study = view.study
    given = candidate_dimensions(study)
    rows = candidate_rows(study, secret_dimensions(study))
    described = [f"{row['Dimension']} ({row['Window']}; {row['Granularity']})" for row in rows]
    yield (
        "Empirical covariates were found by the high-dimensional propensity score (hdPS) algorithm, in"
        f" {formats.several(len(given), 'data dimension')}: {formats.listed(described, MOST_DIMENSIONS)}."
    )
    if len(given) <= MOST_DIMENSIONS:
        for name, dimension in given.items():
            if rules := list(record_text.table_rules(dimension, study.cohort)):
                yield f"In {readable(name)}, {'; '.join(rules)}."
    excluded = ["the study drugs"] * bool(study.cohort.arms or study.cohort.study_drugs)
    if excluding := [readable(name) for name, each in given.items() if each.exclude or each.exclude_groups]:
        excluded.append(f"some codes of {formats.listed(excluding)}")
    if excluded:
        yield f"The candidates did not include {' or '.join(excluded)}."
    yield f"{reference('dimensions')} gives the rules of each dimension."


def empirical_sentences(view: View) -> Iterator[str]:
    yield from selection_sentences(view.settings)
    yield k_sentence(view)
    yield candidate_count(view)
    if view.by_risk_alone:
        yield "The primary analysis did not use this selection, since it adjusted for the risk score alone."


def candidate_count(view: View) -> str:
    sizes = view["covariates"].groupby(["target", "outcome"]).size()
    if sizes.empty:
        return "No code became a candidate."
    return f"There were {wording.value_range([sizes.min(), sizes.max()])} candidate covariates."


def selection_sentences(settings: Analysis) -> list[str]:
    return [
        *candidate_sentences(settings),
        recurrence_sentence(settings),
        *ranking_sentences(settings),
        instrument_sentence(settings),
        size_sentence(settings),
    ]


def sharing_sentence(view: View) -> str:
    """Which analyses had one score for all outcomes. It says nothing where no patient can have left."""
    study = view.study
    if not any(each.is_followed for each in study.outcomes.values()) or RANKING_MODELS & study.models.keys():
        return ""
    shares = {view.main.get("predefined"): shares_model(study.analysis)}
    shares |= {view.main.get("primary"): shares_selection(study.analysis) and not view.by_risk_alone}
    shares |= {name: shares_selection(each) for name, each in study.sensitivity.items()}
    if not (
        names := [wording.analysis_name(name) for name, is_shared in shares.items() if name and is_shared]
    ):
        return ""
    return (
        f"A propensity score that read no outcome ({formats.listed(names)}) was fitted once for each"
        " comparison, before patients who were not at risk of an outcome were removed."
    )


def k_sentence(view: View) -> str:
    """The k that the answer used in each comparison, as a range if it differs between the outcomes."""
    rows = view.rows("estimates", view.answer)
    if "k" not in rows:  # stored results of the first format do not state it
        return ""
    rows = rows[rows["k"] > 0]
    ranges = {
        target: wording.value_range([sizes.min(), sizes.max()])
        for target, sizes in rows.groupby("target", sort=False)["k"]
    }
    if len(distinct := set(ranges.values())) < 2:
        return f"The k used was {distinct.pop()}." if distinct else ""
    return f"The k used was {formats.listed([f'{k} for {target}' for target, k in ranges.items()])}."


def candidate_sentences(settings: Analysis) -> Iterator[str]:
    fewest = formats.several(max(settings.min_patients, 1), "patient")
    yield f"A code became a candidate if at least {fewest} of the two arms had it."
    if settings.top_codes == "all":
        yield "No prevalence filter was applied."
    else:
        kept = f"the {settings.top_codes:,} codes whose prevalence was nearest 50%"
        yield f"In each dimension, {kept} were kept."


def recurrence_sentence(settings: Analysis) -> str:
    return (
        f"Each code gave up to three binary covariates: recorded at least once, {CUTOFFS[settings.cutoffs]},"
        " among patients with the code."
    )


def ranking_sentences(settings: Analysis) -> Iterator[str]:
    how = RANKINGS[settings.ranking].text
    is_once = settings.ranking == "exposure" and shares_selection(settings)
    yield f"Covariates were ranked {how}, for each comparison{'' if is_once else ' and outcome'}."
    if settings.invert_rr_cd:
        yield "Risk ratios with the outcome below 1 were inverted."
    if settings.zero_cell:
        yield f"Where a 2x2 table had an empty cell, {settings.zero_cell:g} was added to all four."


def instrument_sentence(settings: Analysis) -> str:
    return (
        f"Instrument-like covariates, with |ln RR| above {settings.instrument_exposure:g} for treatment"
        f" and below {settings.instrument_outcome:g} for the outcome, were"
        f" {'left out' if settings.drop_instruments else 'flagged but kept'}."
    )


def size_sentence(settings: Analysis) -> str:
    is_formula = RANKINGS[settings.ranking].is_formula
    if settings.k == "auto":
        return f"{'The top k' if is_formula else 'Up to k'} covariates were selected, {AUTO_K}."
    if not is_formula:
        return (
            "Any number of covariates could be selected."
            if settings.k == "all"
            else f"Up to {settings.k} covariates were selected."
        )
    if settings.k == "all":
        return "All covariates were selected."
    return f"The top {settings.k:,} covariates, or all if there were fewer, were selected."
