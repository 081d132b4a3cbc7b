{% for name in names %}
drop table if exists temp.{{ name | identifier }};
{% endfor %}
