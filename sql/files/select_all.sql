select * from {{ name | identifier }}
