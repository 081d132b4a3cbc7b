{# The models that only some studies use, and the models that a user has replaced. #}

{% macro hdps_is_used(model) %}
    {#- Whether the study has the feature that a model serves. Otherwise the model is disabled, and none reads it. #}
    {% if model in ('hdps_shared_periods', 'hdps_outsiders', 'hdps_outside_histogram') %}
        {% set is_used = (hdps_cohort_settings().shared_period and hdps_design().is_dated)
            or hdps_may_be_replaced('hdps_shared_periods', 'hdps_outsiders') %}
    {% elif model == 'hdps_code_groups' %}
        {% set is_used = hdps_dimensions_with('map') or hdps_may_be_replaced(model) %}
    {% elif model == 'hdps_code_labels' %}
        {% set is_used = hdps_labelled_dimensions() or hdps_may_be_replaced(model) %}
    {% elif model == 'hdps_plain_counts' %}
        {% set is_used = hdps_dimensions_with('is_plain') %}
    {% elif model == 'hdps_result_counts' %}
        {% set is_used = hdps_dimensions_with('result') %}
    {% elif model in ('hdps_note_terms', 'hdps_note_counts') %}
        {% set is_used = hdps_dimensions_with('text') %}
    {% elif model == 'hdps_full_codes' %}
        {% set is_used = hdps_dimensions_with('has_spellings') or hdps_list_dimensions() %}
    {% elif model in ('hdps_code_styles', 'hdps_listed_codes', 'hdps_code_matches', 'hdps_near_misses') %}
        {% set is_used = hdps_code_tables() or hdps_lists_of_codes() %}
    {% elif model == 'hdps_excluded_codes' %}
        {% set is_used = hdps_excluding_dimensions() or hdps_left_out_parts() %}
    {% elif model in ('hdps_list_items', 'hdps_list_concepts') %}
        {% set is_used = hdps_scans(hdps_code_lists()).values() | selectattr('dimension.domain') | list %}
    {% else %}
        {{ exceptions.raise_compiler_error('hdps_is_used does not know the model ' ~ model) }}
    {% endif %}
    {{ return(true if is_used else false) }}
{% endmacro %}


{% macro hdps_ref_if_used(model) %}
    {#- `ref(model)` where the study uses the model, and otherwise no rows under the columns that are read of it.
        A query can then join it without a branch of Jinja. Without `distinct`, PostgreSQL would have to plan that
        join as a nested loop, which our settings penalise so heavily that it would plan the other joins blindly. #}
    {% if hdps_is_used(model) %}{{ return(ref(model)) }}{% endif %}
    {% set types = {} %}
    {% for column in {
        'hdps_code_groups': ['dimension', 'comparable_code', 'code_group'],
        'hdps_code_labels': ['dimension', 'comparable_code', 'label', 'chapter'],
        'hdps_excluded_codes': ['dimension', 'code_system', 'raw_code'],
        'hdps_note_terms': ['dimension', 'raw_code'],
        'hdps_full_codes': [
            'dimension', 'code_system', 'raw_code', 'system_prefix', 'written', 'full_code', 'comparable_code', 'short_code',
            'coding', 'case_rule',
        ],
    }[model] %}
        {% do types.update({column: 'text'}) %}
    {% endfor %}
    {{ return('(select distinct * from (' ~ hdps_no_rows(**types) ~ ') as unused)') }}
{% endmacro %}


{% macro hdps_is_replaced() %}
    {#- Whether a file of the user's stands in for any of the models that are given. dbt knows that only after it
        has parsed the project, so no `ref` or `config` may depend on the answer. #}
    {% set replaced = var('replaced_models', []) %}
    {% if project_name != '' and execute %}
        {% set replaced = graph.nodes.values() | rejectattr('package_name', 'eq', 'hdps_duck') | map(attribute='name') | list %}
    {% endif %}
    {{ return(varargs | select('in', replaced) | list | length > 0) }}
{% endmacro %}


{% macro hdps_may_be_replaced() %}
    {#- hdps_is_replaced for a `ref` or `config`. A dbt project that installs the package may replace any model. #}
    {{ return(project_name not in ('', 'hdps_duck') or varargs | select('in', var('replaced_models', [])) | list | length > 0) }}
{% endmacro %}
