"""Every setting of a study file changes the methods, unless it is declared to have no bearing on results.

The settings are found by walking the models, so a new one fails until the methods state it or it is declared.
"""

import copy
import re
from contextlib import suppress
from datetime import date
from typing import Annotated, NamedTuple, get_args, get_origin

import pytest

from hdps_duck.errors import InputError
from hdps_duck.registry import LEARNERS, METHODS
from hdps_duck.report.blocks import REFERENCE, Text
from hdps_duck.study.code_list import ListFile
from hdps_duck.study.loading import load_study
from hdps_duck.study.run_settings import Limits
from hdps_duck.study.sensitivity import DESIGN_BLOCKS
from hdps_duck.study.settings import AlsoWritten, Settings, accepted_values
from hdps_duck.study.study import Study
from hdps_duck.topics.methods.differences import design_sentences
from tests.report import stand_ins
from tests.report.every_setting import DECLARED, REFUSED, STUDIES, VALUES, list_files
from tests.report.stand_ins import methods, methods_blocks

pytestmark = pytest.mark.slow
EACH = "*"  # in a path, stands for an entry of a list or of a block of named entries
UNTRIED = "no study of STUDIES accepts a change. Add the setting to one, or give it VALUES"


def blocks_in(annotation, path):
    """The blocks of settings that a type holds, each with its path."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, AlsoWritten):
        yield annotation.block, path
    elif origin is None and isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation, path
    for argument in arguments:
        yield from blocks_in(argument, (*path, EACH) if origin in (dict, list) else path)


class Setting(NamedTuple):
    path: tuple
    model: type
    names: list  # by which `DECLARED` and `VALUES` may know it

    def __str__(self):
        return ".".join(self.path)


def settings_of(model, path=()):
    """Each setting at every depth. A block that may be left out, or have fewer entries, is a setting too."""
    for name, field in model.model_fields.items():
        key = field.alias or name
        names = [
            f"{each.__name__}.{key}" for each in model.__mro__ if name in getattr(each, "model_fields", ())
        ]
        inner = list(blocks_in(Annotated[(field.annotation, None, *field.metadata)], (*path, key)))
        accepted = accepted_values(model)[key]
        is_always_there = inner and all(hasattr(option, "model_fields") for option in accepted)
        if not is_always_there or DECLARED.keys() & names:
            yield Setting((*path, key), model, names)
        for block, at in inner if not DECLARED.keys() & names else ():
            # A list file is written out as codes in the same way wherever it stands, so one place will do.
            if block is not ListFile or at == ("cohort", "histories", EACH, "codes"):
                yield from settings_of(block, at)


def places(block, path):
    """The blocks of a study that lie at a path."""
    if not path:
        return [block] if isinstance(block, dict) else []
    if not isinstance(block, dict | list):
        return []
    entries = list(block.values()) if isinstance(block, dict) else block
    inner = entries if path[0] == EACH else [block[path[0]]] if path[0] in block else []
    return [place for each in inner for place in places(each, path[1:])]


def other_values(model, key, names, given):
    """Values to try: those of `VALUES`, or else every choice, or else what follows from the type."""
    if listed := next((VALUES[name] for name in names if name in VALUES), None):
        return listed
    field = next(field for name, field in model.model_fields.items() if (field.alias or name) == key)
    now, accepted = given.get(key, field.default), accepted_values(model)[key]
    values = [option for option in accepted if isinstance(option, str)]
    if bool in accepted:
        values += [True, False] if now is not None else [False]
    if {int, float} & set(accepted):
        is_number = isinstance(now, int | float)
        values.append((now + 1 if int in accepted else now * 0.9) if is_number else 7)
    if date in accepted:
        values.append("2012-03-04")
    if str in accepted:
        values.append("other" if now is None else None)
    if isinstance(now, dict):
        values.append(None if type(None) in accepted else dict(list(now.items())[:-1]))
    if list in accepted and not isinstance(now, dict):
        values.append(now[:-1] if now and isinstance(now[-1], dict) else [*(now or []), "7"])
    return [value for value in values if value != now]


def design_alone(given):
    """What is compared to say how a sensitivity analysis changed the design."""
    return " ".join(design_sentences(load_study(given), set()))


def trials(setting, studies, describe):
    """For each place where a setting can be changed, the texts without a change and with each valid one."""
    *parents, key = setting.path
    for name, study in studies.items():
        for number, block in enumerate(places(study, parents)):
            texts = {}
            for value in other_values(setting.model, key, setting.names, block):
                changed = copy.deepcopy(study)
                places(changed, parents)[number][key] = value
                with suppress(InputError):
                    texts[repr(value)] = describe(changed)
            if texts:
                yield name, {"as it was": describe(study)} | texts


def problem_with(setting, studies, describe=methods):
    """None if, in some study, every value that was tried gives a text of its own."""
    problem = None if re.fullmatch(REFUSED, str(setting)) else UNTRIED
    for name, texts in trials(setting, studies, describe):
        if len(set(texts.values())) == len(texts):
            return None
        alike = [value for value, text in texts.items() if list(texts.values()).count(text) > 1]
        problem = f"the methods of the study {name!r} read the same for {' and '.join(alike)}"
    return problem


def problems_with(settings, studies, describe=methods):
    found = (
        (each, problem_with(each, studies, describe)) for each in settings if not DECLARED.keys() & each.names
    )
    return [f"{each} ({each.names[-1]}): {problem}" for each, problem in found if problem]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = list_files(tmp_path_factory.mktemp("lists"))
    return {name: study | {"folder": folder} for name, study in STUDIES.items()}


def within(block):
    found = [each for each in settings_of(Study) if each.path[0] == block]
    assert found
    return found


@pytest.mark.parametrize("block", [field.alias or name for name, field in Study.model_fields.items()])
def test_each_setting_changes_the_methods_or_is_declared_to_have_no_bearing(block, studies):
    problems = problems_with(within(block), studies)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("block", DESIGN_BLOCKS)
def test_each_change_of_design_is_stated_for_a_sensitivity_analysis_too(block, studies):
    settings = [each for each in within(block) if str(each) not in ("cohort.comparator", "cohort.targets")]
    problems = problems_with(settings, studies, design_alone)
    assert not problems, "\n".join(problems)


def test_every_declaration_names_a_setting():
    known = {name for each in settings_of(Study) for name in each.names}
    assert DECLARED.keys() | VALUES.keys() <= known


def test_a_new_setting_fails_until_it_is_dealt_with(studies, monkeypatch):
    class Stricter(Limits):
        new_rule: bool = False

    class Wider(Study):
        diagnostics: Stricter = Stricter()

    monkeypatch.setattr(stand_ins, "load_study", Wider.model_validate)
    settings = [each for each in settings_of(Wider) if each.path[0] == "diagnostics"]
    [problem] = problems_with(settings, {"supplied": studies["supplied"]})
    assert problem.startswith("diagnostics.new_rule") and "read the same for as it was and True" in problem


CHOICES = [("adjustment", name) for name in METHODS]
CHOICES += [("propensity", name) for name, learner in LEARNERS.items() if "propensity" in learner.serves_as]


@pytest.mark.parametrize(("setting", "choice"), CHOICES)
def test_a_method_or_learner_states_every_setting_that_it_reads(setting, choice, studies):
    plug_in = (METHODS if setting == "adjustment" else LEARNERS)[choice]
    reads = set(plug_in.reads) - ({"cross_fit"} if getattr(plug_in, "always_cross_fits", False) else set())
    study = studies["as treated"] | {"analysis": {setting: choice, "horizons": [9]}, "sensitivity": {}}
    assert methods(study)
    problems = problems_with([each for each in within("analysis") if each.path[-1] in reads], {choice: study})
    assert [problem for problem in problems if UNTRIED not in problem] == []


@pytest.mark.parametrize("name", STUDIES)
def test_the_prose_has_no_raw_name_setting_or_file(name, studies):
    blocks = methods_blocks(studies[name])
    prose = REFERENCE.sub("", " ".join(block.text for block in blocks if isinstance(block, Text)))
    assert re.findall(r"\S*(?:_|`|\.csv|\.json|\.sql|\w/\w|None|True|False|[{\[])\S*", prose) == []
    assert len(prose) > 2000


def test_the_prose_stays_short_for_a_hundred_outcomes_that_all_differ(studies):
    def prose(count):
        outcomes = {
            f"illness_{n}": {
                "in": "dx",
                "codes": [f"{n}"],
                "exclude_prior_days": n + 1,
                "follow_up": {"days": n + 1},
            }
            for n in range(count)
        }
        blocks = methods_blocks(studies["fixed"] | {"outcomes": outcomes})
        [table] = [block for block in blocks if getattr(block, "name", "") == "outcomes"]
        assert f"day {count}." in table.cells["Follow-up"].iloc[-1]
        return " ".join(block.text for block in blocks if isinstance(block, Text))

    assert "for 100 outcomes" in prose(100)
    assert len(prose(100)) < len(prose(10)) + 20
