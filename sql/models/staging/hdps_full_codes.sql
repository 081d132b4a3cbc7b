-- Each written code in the one spelling that its dimension's `coding` gives it, in full and shortened. How a code is
-- read can depend on the style of its table, such as whether any code there has a dot, so that is worked out first.
{{ hdps_config(enabled=hdps_is_used('hdps_full_codes')) }}

with recorded as (
    select dimension, code_system, raw_code, records from {{ ref('hdps_raw_codes') }}  -- noqa: LT09
    {% if hdps_list_dimensions() %}
        union all
        select dimension, code_system, raw_code, records from {{ ref('hdps_list_codes') }}  -- noqa: LT09
    {% endif %}
),

trimmed as (
    select
        codes.*,
        {{ hdps_prefix_under('settings.coding', 'codes.code_system') }} as system_prefix,
        {{ hdps_starts_with_digit('codes.written') }} as is_numeric,
        settings.coding,
        settings.case_rule,
        settings.category_digits as stated_digits,
        settings.kept_characters
    from (
        select
            dimension,
            code_system,
            raw_code,
            {{ hdps_trim('raw_code') }} as written,
            max(records) as records
        from recorded
        group by dimension, code_system, raw_code
    ) as codes
    inner join {{ ref('hdps_dimension_settings') }} as settings on codes.dimension = settings.dimension
    where settings.has_spellings and codes.written != ''
),

-- How many codes of each coding system have each shape.
shapes as (
    select
        dimension,
        system_prefix,
        count(case when written like '%.%' then 1 end) as dotted,
        count(case when is_numeric and (written like '_._%' or written like '__._%') then 1 end) as dotted_early,
        count(case
            when written like '___._%' or written like 'E___._%' then 1
            when is_numeric and length(written) = 3 and written not like '%.%' then 1
        end) as three_digits,
        count(case
            when (is_numeric and length(written) = 5) or upper(written) like 'V__%' or upper(written) like 'E___%' then 1
        end) as five_digits,
        count(case when written like '0%' then 1 end) as zero_first,
        count(case when is_numeric and written like '%0' and (length(written) > 3 or written like '%.%') then 1 end) as zero_last,
        count(case when is_numeric and length(written) > 5 then 1 end) as long_numbers,
        min(length(written)) as shortest,
        max(length(written)) as longest
    from trimmed
    group by dimension, system_prefix
),

styled as (
    select
        trimmed.*,
        false as is_prefix,
        case
            when trimmed.stated_digits is not null then trimmed.stated_digits
            when shapes.dotted_early > 10 * shapes.three_digits then 2
            when shapes.dotted_early + least(shapes.dotted, shapes.three_digits) + shapes.five_digits > 0 then 3
        end as category_digits,
        shapes.dotted > 0 as has_dots,
        shapes.zero_first > 0 as has_leading_zeros,
        shapes.zero_last > 0 as has_trailing_zeros,
        trimmed.coding = 'none' and shapes.dotted = 0
        and (shapes.shortest < 3 or (shapes.long_numbers > 0 and shapes.shortest < shapes.longest)) as is_serial
    from trimmed
    inner join shapes on trimmed.dimension = shapes.dimension and trimmed.system_prefix = shapes.system_prefix
)

select
    dimension,
    code_system,
    raw_code,
    records,
    system_prefix,
    written,
    full_code,
    comparable_code,
    case
        -- Without `truncate` a code stays whole, unless its dimension keeps only its leading `segments`.
        when kept_characters is null then {{ hdps_leading_segments('full_code') }}
        -- The category of an ICD-9 E code is one character longer than any other.
        when full_code like 'E%' and (coding like 'icd9%' or (coding = 'icd' and system_prefix = 'ICD9:'))
            then substring(full_code, 1, kept_characters + 1)
        else substring(full_code, 1, kept_characters)
    end as short_code,
    coding,
    case_rule,
    category_digits,
    has_dots,
    has_leading_zeros,
    has_trailing_zeros,
    is_serial
from ({{ hdps_with_spellings('select * from styled') }}) as spellings
where full_code != ''
