{# The vars that define the cohort, with the study file's defaults filled in. #}

{% macro hdps_cohort_settings() %}
    {% set cohort = hdps_with_defaults(var('cohort'), {
        'id': 'patient_id', 'index_date': 'index_date', 'treatment': 'treatment', 'end_date': none, 'death_date': none,
        'targets': [], 'comparator_only': false, 'arms': {}, 'first_use': 'ever', 'washout_days': none,
        'combination_arm': none, 'study_drugs': none, 'allowed_gap_days': 0, 'data_start': none,
        'first_index_date': none, 'last_index_date': none, 'study_end': none, 'min_age': none, 'max_age': none,
        'include': {}, 'exclude': {}, 'follow_up': {}, 'covariates': none, 'categorical': [], 'histories': {},
        'scores': {}, 'utilisation': {}, 'measurements': {}, 'categories': {}, 'age_groups': [], 'subgroups': [],
        'groups': [], 'cluster': none, 'shared_period': true,
    }) %}
    {% if cohort.washout_days is none %}{% do cohort.update({'washout_days': 365 if cohort.arms else 0}) %}{% endif %}
    {{ return(cohort) }}
{% endmacro %}


{% macro hdps_follow_up_settings(own=none) %}
    {#- The cohort's follow-up, with any changes of an outcome's `own`. #}
    {% set cohort, given = hdps_cohort_settings(), {} %}
    {% for block in (cohort.follow_up, own) if block %}
        {% do given.update({'design': block} if block is string else block) %}
    {% endfor %}
    {% set follow_up = hdps_with_defaults(given, {
        'design': 'intention_to_treat', 'days': none, 'start_day': none, 'early_leavers': 'censor', 'grace_days': 30,
        'default_supply_days': none, 'stockpile': false, 'switching': 'censor', 'death_after_cover_days': 30,
    }) %}
    {% if follow_up.start_day is none %}{% do follow_up.update({'start_day': 1 if cohort.arms else 0}) %}{% endif %}
    {{ return(follow_up) }}
{% endmacro %}


{% macro hdps_follow_ups() %}
    {#- The distinct ways in which outcomes are followed, each with its `key` and its `outcomes`. The first is the
        cohort's own, whose key is 0. #}
    {{ return(hdps_once('follow_ups', hdps_all_follow_ups)) }}
{% endmacro %}


{% macro hdps_all_follow_ups() %}
    {% set found = {} %}
    {% for name, outcome in [(none, {'follow_up': none})] + hdps_outcome_settings().items() | list
        if name is none or outcome.is_followed %}
        {% set plan = hdps_follow_up_settings(outcome.follow_up) %}
        {% set treatment = [plan.grace_days, plan.default_supply_days, plan.stockpile, plan.switching] %}
        {% set rules = [plan.days, plan.start_day, plan.early_leavers == 'exclude', treatment if plan.design == 'as_treated' else []] %}
        {% set known = found.setdefault(rules | string, dict(plan, key=found | length, outcomes=[])) %}
        {% do known.outcomes.extend([] if name is none else [name]) %}
    {% endfor %}
    {{ return(found.values() | list) }}
{% endmacro %}


{% macro hdps_as_treated() %}
    {#- Those of hdps_follow_ups() that end with treatment. #}
    {{ return(hdps_follow_ups() | selectattr('design', 'eq', 'as_treated') | list) }}
{% endmacro %}


{% macro hdps_follow_up_key(outcome) %}
    {% for plan in hdps_follow_ups() if outcome in plan.outcomes %}{{ return(plan.key) }}{% endfor %}
    {{ return(0) }}
{% endmacro %}


{% macro hdps_outcome_settings() %}
    {#- The outcomes with their defaults. One `is_followed` if it is given as a date or a code list, so that the
        models must work out the follow-up and see whether the outcome falls inside it. #}
    {{ return(hdps_once('outcomes', hdps_all_outcomes)) }}
{% endmacro %}


{% macro hdps_all_outcomes() %}
    {% set outcomes = {} %}
    {% for name, given in var('outcomes').items() %}
        {% set outcome = hdps_with_defaults(given, {
            'event': none, 'time': none, 'end_date': none, 'competing': none, 'event_date': none, 'value': none,
            'in': [], 'death': false, 'exclude_prior_days': 'all', 'follow_up': none,
        }) %}
        {% do outcome.update({'is_followed': not (outcome.event or outcome.value)}) %}
        {% do outcomes.update({name: outcome}) %}
    {% endfor %}
    {{ return(outcomes) }}
{% endmacro %}


{% macro hdps_design() %}
    {#- Which tables of people the study has, and three facts about it. It `is_followed` if any outcome is. It
        `is_screened` if the models apply rules of entry, and do not take a supplied cohort as it stands. It `is_dated`
        if anything needs an index date. #}
    {% set cohort = hdps_cohort_settings() %}
    {% set outcomes = hdps_outcome_settings().values() %}
    {% set design = {'is_followed': outcomes | selectattr('is_followed') | list | length > 0} %}
    {% for table in ('patients', 'enrolment', 'deaths') %}
        {% do design.update({'has_' ~ table: true if var('omop', none) or var(table, none) else false}) %}
    {% endfor %}
    {% set screens_by_date = design.values() | select | list or cohort.arms or cohort.end_date or cohort.death_date
        or cohort.data_start or cohort.first_index_date or cohort.last_index_date or cohort.study_end %}
    {% set has_rules = cohort.include or cohort.exclude or cohort.histories or cohort.scores or cohort.utilisation
        or cohort.measurements or cohort.categories %}
    {% set reads_dates = outcomes | selectattr('end_date') | list
        or hdps_dimension_blocks().values() | select | selectattr('date', 'string') | rejectattr('date', 'eq', 'none') | list %}
    {% do design.update({
        'is_screened': true if screens_by_date or has_rules else false,
        'is_dated': true if screens_by_date or reads_dates else false,
    }) %}
    {{ return(design) }}
{% endmacro %}


{% macro hdps_people_table(table) %}
    {#- The block `patients`, `enrolment` or `deaths`, with its columns named. #}
    {% set of_omop = {'from': {'ref': 'hdps_omop_' ~ table}, 'id': 'person_id', 'birth_year': 'birth_year', 'sex': 'sex'} %}
    {{ return(hdps_with_defaults(of_omop if var('omop', none) else var(table), {
        'birth_date': none, 'birth_year': none, 'sex': none, 'start': 'start_date', 'end': 'end_date',
        'date': 'death_date',
    })) }}
{% endmacro %}
