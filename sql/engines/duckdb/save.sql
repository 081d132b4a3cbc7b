-- Copy built models into a new database file.
attach {{ hdps_literal(var('path')) }} as hdps_draft;
begin transaction;
{% for model in var('models') %}
    create table hdps_draft.{{ hdps_quote(model) }} as
    select * from {{ hdps_quote(model) }};
{% endfor %}
commit;
detach hdps_draft;
