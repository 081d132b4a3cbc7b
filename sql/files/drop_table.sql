drop table if exists temp.{{ name | identifier }}
