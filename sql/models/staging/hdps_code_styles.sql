-- How the codes of each coding system are written in each dimension. A listed code is read in the same style.
{{ hdps_config(enabled=hdps_is_used('hdps_code_styles')) }}

select distinct
    dimension,
    system_prefix,
    coding,
    case_rule,
    category_digits,
    has_dots,
    has_leading_zeros,
    has_trailing_zeros,
    is_serial
from {{ ref('hdps_full_codes') }}
