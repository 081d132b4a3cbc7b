{# The rules of entry, in the order of the attrition table. #}

{% macro hdps_steps() %}
    {#- Each rule's name, and its condition on a row of hdps_entry_facts and its flags. A patient for whom the
        condition is null fails the rule. #}
    {% set cohort, design = hdps_cohort_settings(), hdps_design() %}
    {% set washout = cohort.washout_days | int %}
    {% set latest = cohort.last_index_date or cohort.study_end %}
    {% set steps = [] %}
    {% for applies, name, condition in [
        (cohort.arms, 'Started one study drug, or a combination' if cohort.combination_arm else 'Started one study drug only',
            'facts.arm is not null'),
        (cohort.first_index_date, 'Entered on or after ' ~ cohort.first_index_date,
            'facts.index_date >= ' ~ hdps_date(cohort.first_index_date)),
        (latest, 'Entered on or before ' ~ latest, 'facts.index_date <= ' ~ hdps_date(latest)),
        (design.has_patients, 'In the table of ' ~ ('persons' if var('omop', none) else 'patients'), 'facts.is_known'),
        (design.has_enrolment or cohort.data_start, 'Observed on the index date', 'facts.days_observed_before >= 0'),
        (washout, 'Observed, ' ~ ('free of study drugs, ' if cohort.arms else '') ~ 'for ' ~ washout ~ ' days before',
            'facts.days_observed_before >= ' ~ washout),
        (design.has_deaths or cohort.death_date, 'Alive on the index date', 'coalesce(facts.death_day, 0) >= 0'),
        (cohort.min_age is not none, 'Aged ' ~ cohort.min_age ~ ' or more', 'facts.age >= ' ~ cohort.min_age | int),
        (cohort.max_age is not none, 'Aged ' ~ cohort.max_age ~ ' or less', 'facts.age <= ' ~ cohort.max_age | int),
    ] if applies %}
        {% do steps.append({'name': name, 'condition': condition}) %}
    {% endfor %}
    {% for list in hdps_code_lists(['include', 'exclude']) %}
        {% set wanted = 1 if list.role == 'include' else 0 %}
        {% do steps.append({'name': ('With ' if wanted else 'Without ') ~ list.name, 'condition': hdps_flag(list) ~ ' = ' ~ wanted}) %}
    {% endfor %}
    {% if hdps_follow_ups() | length == 1 %}
        {{ return(steps + hdps_follow_up_steps(hdps_follow_ups()[0], 'facts.last_day')) }}
    {% endif %}
    {#- Outcomes are followed in different ways. Only what they all need is a rule of entry, and the rest is theirs. #}
    {% set start_day = hdps_follow_ups() | selectattr('outcomes') | map(attribute='start_day') | map('int') | min %}
    {{ return(steps + hdps_follow_up_steps({'start_day': start_day, 'early_leavers': 'censor', 'days': none}, 'observation.last_day')) }}
{% endmacro %}


{% macro hdps_follow_up_steps(follow_up, last_day) %}
    {#- The rules that a way of following sets for the last day of follow-up. #}
    {% set steps = [] %}
    {% for applies, name, condition in [
        (follow_up.start_day | int, 'Still followed on day ' ~ follow_up.start_day, last_day ~ ' >= ' ~ follow_up.start_day | int),
        (follow_up.early_leavers == 'exclude', 'Observed for ' ~ follow_up.days ~ ' days, or until death',
            last_day ~ ' in (' ~ follow_up.days | int ~ ', facts.death_day)'),
    ] if applies %}
        {% do steps.append({'name': name, 'condition': condition}) %}
    {% endfor %}
    {{ return(steps) }}
{% endmacro %}


{% macro hdps_first_step() %}
    {#- The name of the first step, before any rule is applied. hdps_attrition adds a step for those whom a filter removed. #}
    {% set cohort = hdps_cohort_settings() %}
    {% if hdps_atlas_arms() %}{{ return('Entered this cohort, and no other arm earlier') }}{% endif %}
    {% if cohort.arms %}{{ return('Had a study drug') }}{% endif %}
    {{ return('Kept by the filter on ' ~ cohort.filter | sort | join(', ') if cohort.get('filter') else 'In the supplied cohort') }}
{% endmacro %}


{% macro hdps_step_rows() -%}
    {#- The steps as rows. Step 1 is everyone, and step n + 1 is those who pass the first n rules. -#}
    {%- for name in [hdps_first_step()] + hdps_steps() | map(attribute='name') | list %}
        {{ 'union all' if not loop.first }}
        select
            {{ loop.index }} as step_order,
            {{ hdps_cast(hdps_literal(name), 'text') }} as step
    {%- endfor %}
{%- endmacro %}
