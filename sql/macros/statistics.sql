{# The arithmetic of ranking and selection, written so that every engine does it alike. #}

{% macro hdps_number(value) %}
    {{ return(hdps_cast(hdps_literal(value | float), 'double')) }}
{% endmacro %}


{% macro hdps_share(part, whole, extra) -%}
    {#- A proportion after `extra` is added to both of its cells. Null if there is nobody. -#}
    ({{ part }} + {{ extra }}) / nullif({{ whole }} + 2 * {{ extra }}, 0)
{%- endmacro %}


{% macro hdps_abs_log(ratio) -%}
    abs(ln(case when {{ ratio }} > 0 then {{ ratio }} end))
{%- endmacro %}


{% macro hdps_quartile(quarters, value, running, total, zeros) -%}
    {#- An aggregate over a histogram: R's type 7 quantile. `running` is the count up to and including
        `value`. It and `total` include `zeros`, the count at 0, which has no row. -#}
    {%- set steps = '(' ~ total ~ ' - 1) * ' ~ quarters -%}
    {%- set below = 'min(case when 4 * ' ~ zeros ~ ' > ' ~ steps ~ ' then 0 when 4 * ' ~ running ~ ' > ' ~ steps ~ ' then ' ~ value ~ ' end)' -%}
    {%- set above = 'min(case when 4 * (' ~ zeros ~ ' - 1) >= ' ~ steps ~ ' then 0 when 4 * (' ~ running ~ ' - 1) >= ' ~ steps ~ ' then ' ~ value ~ ' end)' -%}
    {{ below }}
    + ({{ above }} - {{ below }})
    * {{ hdps_cast(hdps_mod('min(' ~ steps ~ ')', 4), 'double') }} / 4
{%- endmacro %}


{% macro hdps_sum(expression) %}
    {#- A sum of counts. Engines otherwise widen it to types of their own. #}
    {{ return(hdps_cast('sum(' ~ expression ~ ')', 'bigint')) }}
{% endmacro %}


{% macro hdps_count_if(condition) %}
    {{ return('count(case when ' ~ condition ~ ' then 1 end)') }}
{% endmacro %}


{% macro hdps_log_likelihood(events, patients) -%}
    {#- The binomial log-likelihood of a group at its own risk. An empty cell adds nothing. -#}
    (
    {%- for cell in [events, patients ~ ' - (' ~ events ~ ')'] -%}
        {{ '' if loop.first else ' + ' }}({{ cell }}) * ln({{ hdps_cast('greatest(' ~ cell ~ ', 1)', 'double') }} / ({{ patients }}))
    {%- endfor -%}
    )
{%- endmacro %}


{% macro hdps_ranks_whole_comparisons() %}
    {#- Whether the selection reads no outcome, and so is made before the patients who are not at risk of one leave.
        A study's vars say so in `shared_score`. In vars that were written by hand it may be left out. #}
    {% set analysis = hdps_analysis() %}
    {% set is_blind = analysis.ranking == 'exposure' or (analysis.k == 'all' and analysis.shared_score is true) %}
    {{ return(is_blind and analysis.shared_score is not false and not analysis.drop_instruments) }}
{% endmacro %}


{% macro hdps_ranked(samples, margin) %}
    {#- For a row of hdps_samples, the `patients` or the `exposed` among whom covariates are ranked. #}
    {{ return(samples ~ ('.compared_' if hdps_ranks_whole_comparisons() else '.all_') ~ margin) }}
{% endmacro %}


{% macro hdps_auto_k(samples) %}
    {#- `k: auto` for a row of hdps_samples: one covariate for every 25 patients of the smaller arm,
        rounded up, and at most 500. It reads no outcome. Python's queries take the number from here. #}
    {% set exposed = hdps_ranked(samples, 'exposed') %}
    {% set smaller_arm = 'least(' ~ exposed ~ ', ' ~ hdps_ranked(samples, 'patients') ~ ' - ' ~ exposed ~ ')' %}
    {{ return(hdps_cast('least(500, ceil(' ~ smaller_arm ~ ' / 25.0))', 'integer')) }}
{% endmacro %}


{% macro hdps_k() %}
    {#- The setting `k`: a whole number, `auto` or `all`. #}
    {% set k = hdps_analysis().k %}
    {% if k not in ('auto', 'all') and not (k | string).isdigit() %}
        {{ exceptions.raise_compiler_error("k: '" ~ k ~ "' is not a whole number, auto or all") }}
    {% endif %}
    {{ return(k if k in ('auto', 'all') else k | int) }}
{% endmacro %}
