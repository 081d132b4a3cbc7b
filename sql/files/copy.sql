create or replace temporary table {{ name | identifier }} as
select * from ({{ query }}){{ ' limit %d' % rows if rows }}
