attach {{ hdps_literal(var('path')) }} as {{ var('name') }} {{ '(read_only)' if var('read_only') }}
