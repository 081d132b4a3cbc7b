{# Which code lists take codes away from which dimension's candidates, and where study drugs are recorded. #}

{% macro hdps_left_out_parts() %}
    {#- For each dimension, the parts of lists whose codes it must not make candidates of: the study drugs that are
        recorded in its table and, in a CDM, its own excluded concepts. #}
    {% set lists = hdps_code_lists(['arms', 'study_drugs', 'left_out']) %}
    {% set by_dimension = {} %}
    {% set sources = hdps_dimensions(with_list_sources=true) if lists else {} %}
    {% for name, dimension in sources.items() if dimension.candidates %}
        {% for list in lists %}
            {% for part in list.parts
                if part.source == name or (list.role != 'left_out' and hdps_same_table(dimension, sources[part.source])) %}
                {% do by_dimension.setdefault(name, []).append(dict(part, key=list.key)) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(by_dimension) }}
{% endmacro %}


{% macro hdps_shares_rows(first, second) %}
    {#- Whether two dimensions can read the same row. They cannot if their tables differ, or if their filters
        on one column have no value in common. #}
    {% if first['from'] != second['from'] %}{{ return(false) }}{% endif %}
    {% for column, values in first.get('filter', {}).items() if column in second.get('filter', {}) and not first.domain %}
        {% if not hdps_spellings(values) | select('in', hdps_spellings(second['filter'][column])) | list %}
            {{ return(false) }}
        {% endif %}
    {% endfor %}
    {{ return(true) }}
{% endmacro %}


{% macro hdps_same_table(first, second) %}
    {#- Whether two dimensions read one column of codes, or one domain of a CDM. #}
    {% set same_column = first.code == second.code and first.get('stacked') == second.get('stacked') %}
    {{ return(hdps_shares_rows(first, second) and (first.domain or same_column)) }}
{% endmacro %}


{% macro hdps_drug_scans(dimension) %}
    {#- The scans of study drugs whose rows this dimension reads too. #}
    {% set scans = {} %}
    {% for name, scan in hdps_scans(hdps_code_lists(['arms', 'study_drugs'])).items() %}
        {% do scans.update({name: scan}) if hdps_shares_rows(dimension, scan.dimension) %}
    {% endfor %}
    {{ return(scans) }}
{% endmacro %}


{% macro hdps_recodes_drugs(dimension) %}
    {#- Whether a dimension would count the study drug of the index day under a code from another column, such
        as its NDC where the arms are lists of ATC codes. #}
    {% if dimension.include_index_day and dimension.date and dimension.code_columns and not dimension.domain %}
        {% for scan in hdps_drug_scans(dimension).values() if not hdps_same_table(dimension, scan.dimension) %}
            {{ return(true) }}
        {% endfor %}
    {% endif %}
    {{ return(false) }}
{% endmacro %}


{% macro hdps_dimensions_recoding_drugs() %}
    {% set dimensions = [] %}
    {% for dimension in hdps_dimensions().values() if hdps_recodes_drugs(dimension) %}{% do dimensions.append(dimension) %}{% endfor %}
    {{ return(dimensions) }}
{% endmacro %}


{% macro hdps_drug_pairings() %}
    {#- Each scan that must skip the study drug of the index day, paired with each scan of study drugs whose rows it
        reads too. The two are alike if they read the same codes, so that the drugs' own codes serve both. #}
    {% set dimensions, readers, pairings = hdps_dimensions(with_list_sources=true), {}, [] %}
    {% for list in hdps_code_lists() if list.skips_index_drug %}
        {% for part in list.parts %}
            {% do readers.update({part.scan: (hdps_choice(list.study_key ~ '.in', part.source, dimensions), part.match)}) %}
        {% endfor %}
    {% endfor %}
    {% for dimension in hdps_dimensions_recoding_drugs() %}
        {% do readers.update({'standard ' ~ dimension.name: (dimension, 'standard')}) %}
    {% endfor %}
    {% set drug_scans = hdps_scans(hdps_code_lists(['arms', 'study_drugs'])) if readers else {} %}
    {% for scan, (dimension, match) in readers.items() %}
        {% for drug_scan, drugs in drug_scans.items() if hdps_shares_rows(dimension, drugs.dimension) %}
            {% set has_same_system = dimension.domain or dimension.system == drugs.dimension.system %}
            {% do pairings.append({
                'scan': scan, 'dimension': dimension, 'match': match, 'drug_scan': drug_scan, 'drugs': drugs,
                'is_alike': match == drugs.match and has_same_system and hdps_same_table(dimension, drugs.dimension),
            }) %}
        {% endfor %}
    {% endfor %}
    {{ return(pairings) }}
{% endmacro %}


{% macro hdps_drug_columns(name, pairings) %}
    {#- The columns of a plain dimension's table that hold the study drugs' codes, where it reads other codes itself.
        hdps_stg_records has them as drug_code_1, drug_code_2 and so on. #}
    {% set columns = [] %}
    {% for pairing in pairings if pairing.dimension.name == name and not (pairing.is_alike or pairing.dimension.domain) %}
        {% do columns.extend(pairing.drugs.dimension.code_columns) %}
    {% endfor %}
    {{ return(columns | unique(true) | list) }}
{% endmacro %}


{% macro hdps_join_drug_codes(dimension, match) -%}
    {#- A join to `records` after which `drugs.scan` is null unless the record is one of a study drug. -#}
    left join {{ ref('hdps_drug_codes') }} as drugs
        on drugs.scan = {{ hdps_literal(match ~ ' ' ~ dimension.name) }} and {{ hdps_has_listed_code(dimension, match, 'drugs') }}
{%- endmacro %}
