-- A note for each label file that names none of its dimension's codes.
{% set labelled = [] %}
{% for name, dimension in hdps_dimensions().items() if dimension.labels and hdps_is_own_table(dimension.labels) %}
    {% do labelled.append(name) %}
{% endfor %}
{{ config(enabled=labelled | length > 0, severity='warn', meta={'after': 'hdps_codes'}) }}

select
    'dimensions.' || codes.dimension || '.labels' as study_key,
    {{ hdps_message(
        "it names none of the dimension's codes, such as ", 'min(codes.code)',
        '. Check its `code` column, and list the codes as they are after shortening or mapping.'
    ) }} as problem
from {{ ref('hdps_code_map') }} as codes
left join {{ ref('hdps_code_labels') }} as labels
    on codes.dimension = labels.dimension and codes.label_code = labels.comparable_code
where codes.dimension in ({{ hdps_literals(labelled) }}) and codes.code is not null
group by codes.dimension
having count(labels.dimension) = 0
