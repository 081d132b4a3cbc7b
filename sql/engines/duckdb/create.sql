{% if var('scans_events') %}
    -- Filters made from a join's keys cost more here than the joins that they would spare.
    set disabled_optimizers = 'join_filter_pushdown';
{% endif %}
create {{ 'view' if var('view') else 'table' }} {{ var('relation') }} as
{{ var('sql') }}
;
{% if var('scans_events') %}
    reset disabled_optimizers;
{% endif %}
