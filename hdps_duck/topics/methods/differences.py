"""How each sensitivity analysis differed: what the methods would say otherwise were it the primary one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from hdps_duck import formats
from hdps_duck.disclosure.names import secret_dimensions
from hdps_duck.methods.text import methods_sentences
from hdps_duck.report import wording
from hdps_duck.report.blocks import Table, reference
from hdps_duck.report.view import View, changed_settings
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.design import outcome_kind
from hdps_duck.study.sensitivity import DESIGN_BLOCKS
from hdps_duck.study.study import Study
from hdps_duck.topics.methods import covariate_text, design_text
from hdps_duck.topics.methods.list_text import definitions
from hdps_duck.topics.methods.validity_text import quoted, subgroup_sentences

MOST_IN_PROSE = 12  # sensitivity analyses. The tables have them all.
MOST_SENTENCES = 6  # of one analysis


class Difference(NamedTuple):
    """The sentences that hold for a sensitivity analysis alone, and those for the primary one alone."""

    added: list[str]
    dropped: list[str]

    def cells(self) -> list[str]:
        return [" ".join(sentences) or wording.NOTHING for sentences in self]


def _difference(primary: Iterable[str], own: Iterable[str]) -> Difference:
    before, after = dict.fromkeys(primary), dict.fromkeys(own)
    return Difference(
        [text for text in after if text not in before], [text for text in before if text not in after]
    )


def analysis_differences(view: View) -> dict[str, Difference]:
    """For each sensitivity analysis, how its covariates were selected, adjusted for and estimated with."""
    study = view.study
    kinds = {outcome_kind(study, name) for name in study.outcomes_of_interest}
    primary = list(_analysis_sentences(study.analysis, kinds))
    return {
        name: _difference(primary, _analysis_sentences(own, kinds)) for name, own in study.sensitivity.items()
    }


def _analysis_sentences(settings: Analysis, kinds: set[Any]) -> Iterator[str]:
    yield from covariate_text.selection_sentences(settings)
    yield covariate_text.number_rule(settings)
    yield from methods_sentences(settings, kinds, adjusted=True)
    if not settings.shared_score:
        yield "Each outcome had a propensity score of its own, from the patients at risk of it."
    yield seed_sentence(settings)


def seed_sentence(settings: Analysis) -> str:
    return f"Random choices, such as folds, resamples and the order of ties, used the seed {settings.seed}."


def design_differences(view: View) -> dict[str, Difference]:
    """The same for the cohort, the outcomes and the records of each analysis that changes the design."""
    secret = {name for study in (view.study, *view.designs.values()) for name in secret_dimensions(study)}
    primary = list(design_sentences(view.study, secret)) if view.designs else []
    return {name: _difference(primary, design_sentences(own, secret)) for name, own in view.designs.items()}


def design_sentences(study: Study, secret: set[str]) -> Iterator[str]:
    """Each sentence stands by itself, so that it can be read without those that did not change."""
    outcomes = study.outcomes_of_interest
    yield from design_text.data_sentences(study)
    yield from design_text.entry_sentences(study)
    followed = design_text.follow_up_groups(study, outcomes)
    for names in followed:
        which = f" for {formats.listed(names, design_text.MOST_NAMES)}" * (len(followed) > 1)
        yield from design_text.follow_up_sentences(study, names[0], which)
    yield from design_text.death_sentences(study)
    defined = design_text.outcome_groups(study, outcomes)
    for sentences in (design_text.outcome_sentences(study, names) for names in defined):
        yield from [" ".join(sentences)] if len(defined) > 1 else sentences
    yield from (f"The covariates included {name}." for name in covariate_text.predefined_names(study.cohort))
    yield from covariate_text.level_sentences(study.cohort)
    yield from subgroup_sentences(study.cohort)
    yield from covariate_text.cluster_sentences(study.cohort)
    yield from covariate_text.dimension_sentences(study, secret)
    for title, text in definitions(study, {}, secret).items():
        yield f"The code list {quoted(title)} was {text}."


def difference_sentences(
    of_analyses: Mapping[str, Difference], of_designs: Mapping[str, Difference]
) -> Iterator[str]:
    """The sensitivity analyses as prose, as far as that stays readable."""
    tables = formats.listed([reference("analyses"), *[reference("designs")] * bool(of_designs)])
    yield f"Each sensitivity analysis repeated the primary one with some changes ({tables})."
    if len(of_analyses) > MOST_IN_PROSE:
        yield f"There were {len(of_analyses)}: {formats.listed(map(quoted, of_analyses), MOST_IN_PROSE)}."
        return
    for name, own in of_analyses.items():
        design = of_designs.get(name, Difference([], []))
        yield _in_prose(name, Difference(design.added + own.added, design.dropped + own.dropped))


def _in_prose(name: str, difference: Difference) -> str:
    if not (sentences := difference.added or difference.dropped):
        return f"In {quoted(name)}, nothing that is described here differed."
    first, *rest = shown = sentences[: MOST_SENTENCES if difference.added else 1]
    opening = f"In {quoted(name)}, " + "it no longer held that " * (not difference.added)
    opening += first[0].lower() + first[1:]  # no sentence of the methods begins with a name
    return " ".join([opening, *rest, *["Its further changes are tabulated."] * (shown != sentences)])


def analysis_table(view: View, differences: Mapping[str, Difference]) -> Table:
    primary = _settings_text(changed_settings(Analysis(), view.study.analysis), [])
    rows = [[wording.analysis_name(view.answer), "The primary analysis.", wording.NOTHING, primary]]
    for name, changed in view.sensitivity_changes.items():
        entry, (added, dropped) = view.study.sensitivity[name], differences[name]
        blocks = {key: block for key in DESIGN_BLOCKS if (block := getattr(entry, key))}
        design = [f"Its design differed ({reference('designs')})."] * bool(blocks)
        cells = Difference(design + added, dropped).cells()
        rows.append([wording.analysis_name(name), *cells, _settings_text(changed, _changed_keys(blocks))])
    note = (
        "The last column gives the software's settings: for the primary analysis those that differ from the"
        " defaults, and for any other those that differ from the primary one."
    )
    cells = pd.DataFrame(rows, columns=["Analysis", "What differed", "In place of", "Changed settings"])
    return Table("analyses", "Settings of each analysis", cells, note, page_size=20)


def _settings_text(changed: Mapping[str, Any], places: Iterable[str]) -> str:
    texts = [f"{key}: {wording.setting_text(value)}" for key, value in changed.items()]
    return "; ".join(filter(None, [*texts, formats.listed(places)])) or "no change"


def _changed_keys(changes: Mapping[str, Any], at: str = "") -> Iterator[str]:
    """The places of some changes of design. Their values are left out, as they may be files or ids."""
    for key, value in changes.items():
        if isinstance(value, dict) and value and key not in ("from", "filter"):
            yield from _changed_keys(value, f"{at}{key}.")
        else:
            yield f"{at}{key}"


def design_table(differences: Mapping[str, Difference]) -> Table:
    rows = [(name, *own.cells()) for name, own in differences.items()]
    cells = pd.DataFrame(rows, columns=["Analysis", "Its design", "In place of"])
    note = "Each has its own cohort, selection of covariates and score."
    return Table("designs", "Sensitivity analyses that change the design", cells, note, page_size=20)
