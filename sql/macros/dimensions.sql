{# What follows from a dimension's settings. `dimension` is one of the values of hdps_dimensions(). #}

{% macro hdps_dimension(given, name=none, blocks={}) %}
    {#- One dimension's settings with their defaults. Given its name and the `blocks` of all dimensions, it also
        has what hdps_in_study adds. With `wide` or `other_codes`, `stacked` lists a code and a count for each column,
        which hdps_stack turns into the two columns hdps_code and hdps_count. #}
    {% set dimension = hdps_with_defaults(given, {
        'id': none, 'code': 'code', 'other_codes': [], 'code_type': 'text', 'count': none, 'wide': [],
        'date': none, 'lookback_days': 365, 'include_index_day': none, 'windows': {}, 'ever': false,
        'exclude': [], 'exclude_groups': [], 'coding': none, 'system': none, 'case_sensitive': none,
        'truncate': none, 'segments': none, 'map': none, 'labels': none,
        'distinct_days': false, 'intensity': false, 'result': none, 'value': none, 'unit': none,
        'text': none, 'word_pairs': true,
        'min_matched': 0.01, 'every_arm': true, 'every_system': true, 'undated': none,
        'quantity': none, 'reversals': none, 'days_supply': none, 'end_date': none, 'candidates': true, 'domain': none,
    }) %}
    {% do dimension.update(hdps_in_study(dimension, given, name, blocks)) if name is not none %}
    {% set stacked = [] %}
    {% for column in hdps_list(dimension.wide) %}
        {% do stacked.append((hdps_literal(column), 'coalesce(' ~ hdps_column(column, 'double') ~ ', 0)')) %}
    {% endfor %}
    {% for column in [dimension.code] + hdps_list(dimension.other_codes) if dimension.other_codes %}
        {% set code = hdps_column(column, 'text') %}
        {% set count = hdps_column(dimension.count, 'double') if dimension.count else '1' %}
        {% do stacked.append((code, count if loop.first else 'case when ' ~ code ~ " != '' then " ~ count ~ ' else 0 end')) %}
    {% endfor %}
    {% if stacked %}
        {% do dimension.update({'stacked': stacked, 'code': 'hdps_code', 'count': 'hdps_count', 'count_column': dimension.count}) %}
    {% elif dimension.text %}
        {% do dimension.update({'code': none}) %}
    {% endif %}
    {% if dimension.result %}
        {% do dimension.update({'result': hdps_with_defaults(dimension.result, {'low': none, 'high': none, 'quantiles': none, 'unit': none})}) %}
    {% endif %}
    {{ return(dimension) }}
{% endmacro %}


{% macro hdps_in_study(dimension, given, name, blocks) %}
    {#- The settings of a dimension that depend on the rest of the study, or follow from its others. It refuses
        a missing `date` and a pattern of columns, because SQL cannot look at a table to settle those. #}
    {% if 'date' not in given and not given.get('wide') %}
        {{ exceptions.raise_compiler_error(
            'dimensions.' ~ name ~ ': write `date: COLUMN`, or `date: none` if every record should count.'
        ) }}
    {% endif %}
    {% for column in hdps_list(dimension.other_codes) if column.endswith('*') %}
        {{ exceptions.raise_compiler_error('dimensions.' ~ name ~ '.other_codes: SQL cannot look for ' ~ column ~ '. List the columns in full.') }}
    {% endfor %}
    {{ return(dict(
        hdps_signed_columns(given, blocks), name=name, include_index_day=hdps_includes_index_day(dimension),
        is_plain=not (dimension.text or dimension.result), has_spellings=not (dimension.text or dimension.get('is_concept')),
        code_columns=[] if dimension.wide or dimension.text else [dimension.code] + hdps_list(dimension.other_codes)
    )) }}
{% endmacro %}


{% macro hdps_includes_index_day(block) %}
    {#- Whether a dimension or a code list counts the index day. Its own setting decides, or else the cohort's.
        If neither says, the day counts in a cohort that is built from `arms`. #}
    {% set cohort = var('cohort', {}) %}
    {% set answers = [block.get('include_index_day'), cohort.get('include_index_day')] | select('boolean') | list %}
    {{ return(answers[0] if answers else true if cohort.get('arms') else false) }}
{% endmacro %}


{% macro hdps_min_mapped(dimension) %}
    {#- The share of each arm's records that a user's map must have a group for. 0 where nothing is asked. #}
    {% set is_asked = dimension.map and hdps_is_own_table(dimension.map) and (dimension.min_matched or dimension.domain) %}
    {{ return(dimension.map.get('min_mapped', 0.7) if is_asked else 0) }}
{% endmacro %}


{% macro hdps_windows(dimension) %}
    {#- A dimension's windows. Each has the name under which it is ranked, and its nearest and furthest day before
        the index date. A window over all history reaches back as far as an integer can. #}
    {% set name, first, windows = dimension.name, 0 if dimension.include_index_day else 1, [] %}
    {% set no_limit = 2147483647 %}
    {% for suffix, days in (dimension.windows or {none: dimension.lookback_days}).items() %}
        {% set nearest, furthest = days if hdps_list(days) | length == 2 else (first, days) %}
        {% do windows.append({
            'name': name if suffix is none else name ~ '_' ~ suffix, 'kind': 'code',
            'nearest': nearest | int, 'furthest': no_limit if furthest == 'all' else furthest | int,
        }) %}
    {% endfor %}
    {% if dimension.ever %}
        {% do windows.append({'name': name ~ '_ever', 'kind': 'ever', 'nearest': first, 'furthest': no_limit}) %}
    {% endif %}
    {{ return(windows) }}
{% endmacro %}


{% macro hdps_result_names(dimension) %}
    {#- What follows a test's code for each `result_key`. The key 0 is a test without a usable result. #}
    {% if not dimension.result %}{{ return(['']) }}{% endif %}
    {% set names = [''] if dimension.result.quantiles else ['', ' low', ' normal', ' high'] %}
    {% for number in range(dimension.result.quantiles or 0) %}
        {% do names.append(' quantile ' ~ (number + 1) ~ ' of ' ~ dimension.result.quantiles) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}
