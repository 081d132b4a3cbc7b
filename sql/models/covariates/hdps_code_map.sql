-- What each written code counts as. An excluded or blank code counts as nothing. Any other counts as each of its
-- groups in the dimension's mapping table, or else as its shortened self, unless the study drops codes without a group.
{{ hdps_config() }}
with written as (
    select
        codes.dimension,
        codes.code_system,
        codes.raw_code
    from {{ ref('hdps_raw_codes') }} as codes
    inner join {{ ref('hdps_dimension_settings') }} as settings on codes.dimension = settings.dimension
    where not settings.has_notes
    union all
    select distinct
        terms.dimension,
        '' as code_system,
        terms.raw_code
    from {{ hdps_ref_if_used('hdps_note_terms') }} as terms
),

cleaned as (
    select
        written.*,
        codes.system_prefix,
        codes.full_code,
        codes.comparable_code,
        codes.short_code,
        {{ hdps_short_key('codes') }} as short_key
    from written
    inner join {{ ref('hdps_dimension_settings') }} as settings on written.dimension = settings.dimension
    left join {{ hdps_ref_if_used('hdps_full_codes') }} as codes
        on written.dimension = codes.dimension and written.code_system = codes.code_system and written.raw_code = codes.raw_code
    where settings.has_spellings
    union all
    -- The words of notes and the concepts of a CDM have only one spelling, so they stand as they are.
    select
        written.*,
        {{ hdps_prefix_under('settings.coding', 'written.code_system') }} as system_prefix,
        written.raw_code as full_code,
        upper(written.raw_code) as comparable_code,
        coalesce(substring(written.raw_code, 1, settings.kept_characters), written.raw_code) as short_code,
        upper(coalesce(substring(written.raw_code, 1, settings.kept_characters), written.raw_code)) as short_key
    from written
    inner join {{ ref('hdps_dimension_settings') }} as settings on written.dimension = settings.dimension
    where not settings.has_spellings
)

select
    cleaned.dimension,
    cleaned.code_system,
    cleaned.raw_code,
    cleaned.system_prefix || cleaned.full_code as full_code,
    cleaned.system_prefix || cleaned.short_code as short_code,
    case
        when exclusions.raw_code is not null then null
        when mapped.code_group is not null then mapped.code_group
        when not settings.drops_unmapped then cleaned.system_prefix || cleaned.short_code
    end as code,
    coalesce(
        case when settings.case_rule = 'matters' then mapped.code_group else upper(mapped.code_group) end,
        case when settings.labels_have_system then cleaned.system_prefix else '' end || cleaned.short_key
    ) as label_code,
    exclusions.raw_code is not null as is_excluded,
    case when settings.has_map then mapped.code_group else cleaned.full_code end is null as is_unmapped
from cleaned
inner join {{ ref('hdps_dimension_settings') }} as settings on cleaned.dimension = settings.dimension
left join {{ hdps_ref_if_used('hdps_code_groups') }} as mapped
    on cleaned.dimension = mapped.dimension and cleaned.system_prefix || cleaned.comparable_code = mapped.comparable_code
left join {{ hdps_ref_if_used('hdps_excluded_codes') }} as exclusions
    on
        cleaned.dimension = exclusions.dimension
        and cleaned.code_system = exclusions.code_system
        and cleaned.raw_code = exclusions.raw_code
