describe select * from {{ raw }}
