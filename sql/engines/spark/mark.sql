show tblproperties {{ var('relation') }} ('hdps_duck')
