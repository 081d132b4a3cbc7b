-- The codes under which each dimension records the study drugs, so that the dispensing that starts treatment
-- does not count as history. In another column of the drugs' table, these are the codes that come with one arm's
-- drug and with no other's: a product code does, and the diagnosis on a prescription does not.
{% set pairings = hdps_drug_pairings() %}
{{ hdps_config(enabled=pairings | length > 0) }}

{{ hdps_no_rows(scan='text', code_system='text', raw_code='text', concept_id='bigint') }}
{% for pairing in pairings %}
    {% set dimension, drugs = pairing.dimension, pairing.drugs %}
    {% set members %}
        select * from {{ ref('hdps_list_members') }}
        where scan = {{ hdps_literal(pairing.drug_scan) }} and list_key in ({{ hdps_list_keys(drugs.parts) }})
    {% endset %}
    {% if pairing.is_alike %}
        union distinct
        select
            {{ hdps_literal(pairing.scan) }} as scan,
            members.code_system,
            members.raw_code,
            members.concept_id
        from ({{ members }}) as members
    {% elif dimension.domain %}
        {% set concept = 'records.' ~ hdps_concept_column(pairing.match) %}
        union distinct
        select
            {{ hdps_literal(pairing.scan) }} as scan,
            '' as code_system,
            '' as raw_code,
            coalesce({{ concept }}, 0) as concept_id
        from {{ ref('hdps_standing_records') }} as records
        inner join ({{ members }}) as members on {{ hdps_has_listed_code(dimension, drugs.match, 'members') }}
        where records.dimension = {{ hdps_literal(dimension.name) }}
        group by {{ concept }}
        having min(members.list_key) = max(members.list_key)
    {% else %}
        {% for column in drugs.dimension.code_columns %}
            union distinct
            select
                {{ hdps_literal(pairing.scan) }} as scan,
                records.code_system,
                coalesce(records.raw_code, '') as raw_code,
                0 as concept_id
            from {{ ref('hdps_standing_records') }} as records
            inner join ({{ members }}) as members
                on records.drug_code_{{ hdps_drug_columns(dimension.name, pairings).index(column) + 1 }} = members.raw_code
            where records.dimension = {{ hdps_literal(dimension.name) }}
            group by records.code_system, records.raw_code
            having min(members.list_key) = max(members.list_key)
        {% endfor %}
    {% endif %}
{% endfor %}
