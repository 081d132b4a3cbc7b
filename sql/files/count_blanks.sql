select count(*) - count({{ column | identifier }}), count(*) from {{ relation }}
