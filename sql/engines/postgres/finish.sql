-- Mark a new table or view as this tool's, and give the planner its statistics.
comment on {{ var('kind') }} {{ var('relation') }} is {{ hdps_literal(var('mark')) }};
{% if var('kind') == 'table' %}
    analyze {{ var('relation') }};
{% endif %}
