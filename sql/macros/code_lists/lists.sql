{# The study's code lists. Each has a key, a role, a window in days after the index date, and its parts. A part is
   the codes of one dimension. A scan is one pass over a dimension's records, which serves every part that reads it.
   Its name is the `match` and the dimension, such as `standard dx`. #}

{% macro hdps_code_lists(roles=none) %}
    {#- The lists that have one of these roles, or all of them. #}
    {% set lists = hdps_once('code_lists', hdps_all_code_lists) %}
    {{ return(lists if roles is none else lists | selectattr('role', 'in', roles) | list) }}
{% endmacro %}


{% macro hdps_all_code_lists() %}
    {% set cohort = hdps_cohort_settings() %}
    {% set found = [] %}
    {% for role in ('arms', 'include', 'exclude', 'histories', 'utilisation', 'measurements') %}
        {% for name, given in cohort[role].items() %}{% do found.append((role, 'cohort.' ~ role, name, given, none)) %}{% endfor %}
    {% endfor %}
    {% for score, items in cohort.scores.items() %}
        {% if items.get('in') and items['in'] is not mapping %}
            {{ exceptions.raise_compiler_error('cohort.scores.' ~ score ~ ': `hdps-duck dbt-vars` writes out the items of a ready score.') }}
        {% endif %}
        {% for name, given in items.items() %}{% do found.append(('scores', 'cohort.scores.' ~ score, name, given, score)) %}{% endfor %}
    {% endfor %}
    {% for category, given in cohort.categories.items() %}
        {% for name, level in given.levels.items() %}
            {% set whole = dict(given, **(level if level is mapping else {'codes': level})) %}
            {% do found.append(('categories', 'cohort.categories.' ~ category ~ '.levels', name, whole, category)) %}
        {% endfor %}
    {% endfor %}
    {% for name, given in var('outcomes').items() %}{% do found.append(('outcomes', 'outcomes', name, given, none)) %}{% endfor %}
    {% do found.append(('study_drugs', 'cohort', 'study_drugs', cohort.study_drugs or {}, none)) %}
    {% for name, given in hdps_atlas_treatments().items() %}{% do found.append(('study_drugs', 'omop.cohorts', name, given, none)) %}{% endfor %}
    {% for name, given in (hdps_omop_exclusions() if var('omop', none) else {}).items() %}
        {% do found.append(('left_out', 'dimensions.' ~ name, 'exclude', given, none)) %}
    {% endfor %}

    {% set lists = [] %}
    {% for role, block, name, given, part_of in found if given.get('in') %}
        {% do lists.append(dict(
            hdps_list_window(role, given), key=loop.index, role=role, name=name, part_of=part_of,
            study_key=block ~ '.' ~ name, parts=hdps_list_parts(given),
            min_days=given.get('min_days', 1) | int, count=given.get('count', 'records'),
            every_system=given.get('every_system', true), dated_at=given.get('dated_at', 'second'),
            summary=given.get('summary', 'latest'), plausible=given.get('plausible'), unit=hdps_list(given.get('unit'))
        )) %}
    {% endfor %}
    {{ return(lists) }}
{% endmacro %}


{% macro hdps_list_window(role, given) %}
    {#- An outcome's window is that of prior outcomes, which ends where follow-up begins. The study drug of the
        index day is no part of a patient's history, so a list counts it only by asking for that day itself. #}
    {% if role == 'outcomes' %}
        {% set days = given.get('exclude_prior_days', 'all') %}
        {% set last_day = hdps_follow_up_settings(given.get('follow_up')).start_day | int - 1 %}
    {% elif given.get('window') %}
        {% set days, last_day = 'all' if given.window[0] == 'all' else -(given.window[0] | int), given.window[1] | int %}
    {% else %}
        {% set days, last_day = given.get('lookback_days', 365), 0 if hdps_includes_index_day(given) else -1 %}
    {% endif %}
    {% set asks_for_index_day = given.get('include_index_day') is true or days | string == '0' %}
    {{ return({
        'first_day': -(hdps_no_limit() if days == 'all' else days | int), 'last_day': last_day,
        'skips_index_drug': role not in ('arms', 'outcomes', 'study_drugs', 'left_out') and last_day == 0 and not asks_for_index_day,
    }) }}
{% endmacro %}


{% macro hdps_list_parts(given) %}
    {#- One part for each dimension of each `{in, codes}`. Parts with the same `scan` are read together.
        `rule` is 0 where having a code is enough, and otherwise numbers the `{in, codes}` within its list. #}
    {% set parts = [] %}
    {% for part in [given] + (given.get('or') or []) %}
        {% if part.get('concept_set') and not part.get('concepts') %}
            {{ exceptions.raise_compiler_error('SQL cannot read ' ~ part.concept_set ~ '. Give its items as `concepts`.') }}
        {% endif %}
        {% set first_code = hdps_list(part.get('codes')) | first | default('') | string | lower %}
        {% if part.get('codes') is mapping or first_code.endswith(('.csv', '.txt', '.tsv', '.xlsx')) %}
            {{ exceptions.raise_compiler_error('SQL cannot read a file of codes. `hdps-duck dbt-vars` writes them out.') }}
        {% endif %}
        {% set conditions = hdps_with_defaults(part, {'result': none, 'confirm_within_days': none, 'confirm_after_days': 1}) %}
        {% set rule = loop.index if conditions.result or conditions.confirm_within_days else 0 %}
        {% for source in hdps_list(part['in']) %}
            {% set match = part.get('match', 'standard') %}
            {% do parts.append({
                'source': source, 'match': match, 'scan': match ~ ' ' ~ source, 'codes': hdps_list(part.get('codes')),
                'except': hdps_list(part.get('except')), 'concepts': part.get('concepts') or [],
                'number': parts | length + 1, 'has_codes': true if hdps_list(part.get('codes')) or part.get('concepts') else false,
                'rule': rule, 'result': conditions.result, 'confirm_within_days': conditions.confirm_within_days,
                'confirm_after_days': conditions.confirm_after_days | int,
            }) %}
        {% endfor %}
    {% endfor %}
    {{ return(parts) }}
{% endmacro %}


{% macro hdps_scans(lists) %}
    {#- The distinct scans that these lists' codes need, each with its dimension and the lists that read it. #}
    {% set dimensions, scans = hdps_dimensions(with_list_sources=true), {} %}
    {% for list in lists %}
        {% for part in list.parts if part.has_codes %}
            {% set dimension = hdps_choice(list.study_key ~ '.in', part.source, dimensions) %}
            {% set scan = scans.setdefault(part.scan, {'dimension': dimension, 'match': part.match, 'parts': []}) %}
            {% do scan.parts.append(dict(part, key=list.key)) %}
        {% endfor %}
    {% endfor %}
    {{ return(scans) }}
{% endmacro %}


{% macro hdps_list_dimensions() %}
    {#- The plain dimensions whose codes a list compares or counts. #}
    {% set dimensions, read = hdps_dimensions(with_list_sources=true), {} %}
    {% for list in hdps_code_lists() %}
        {% for part in list.parts if part.has_codes or list['count'] == 'codes' %}
            {% set dimension = hdps_choice(list.study_key ~ '.in', part.source, dimensions) %}
            {% do read.update({part.source: dimension}) if not dimension.domain %}
        {% endfor %}
    {% endfor %}
    {{ return(read) }}
{% endmacro %}


{% macro hdps_list_keys(lists) %}
    {{ return(lists | map(attribute='key') | unique | join(', ') or 'null') }}
{% endmacro %}


{% macro hdps_arm_of(list_key) -%}
    case {{ list_key }}
        {%- for arm in hdps_code_lists(['arms']) %} when {{ arm.key }} then {{ hdps_literal(arm.name) }}{% endfor %}
    end
{%- endmacro %}


{% macro hdps_list_rows(lists) -%}
    {{ hdps_no_rows(list_key='integer', study_key='text') }}
    {%- for list in lists %}
        union all
        select {{ list.key }} as list_key, {{ hdps_literal(list.study_key) }} as study_key
    {%- endfor %}
{%- endmacro %}
