select count({{ column | identifier }}) = count(try_cast({{ column | identifier }} as double)) from {{ raw }}
