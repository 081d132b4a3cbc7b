"""Simulated claims, written as the files of real layouts, each with the plain study that it should equal.

A function here is given a connection with the tables `patients`, `enrolment`, `deaths`, `dx`, `rx` and `lab`.
It writes the layout's files, with the traps that the real ones have, and gives the same data as plain tables.
"""

import zipfile
from dataclasses import dataclass, field

import duckdb
import pyreadstat

from hdps_duck.simulation import Scenario, write_simulation

TARGET, COMPARATOR, OUTCOME = "2.5.2.1", "2.5.1.1", "290.0"
ICD10_BEGINS = "date '2009-10-01'"


@dataclass
class Shape:
    """What the user fills in, and the study of the plain tables. A `from` in that is a query."""

    target: list
    comparator: list
    outcome: list
    plain: dict
    labelled: list = field(default_factory=list)  # the dimensions whose every code should have a name


def simulate(folder):
    scenario = Scenario(
        form="claims",
        patients=700,
        arms={"old": 1, "new": 1},
        covariates=3,
        codes=60,
        records=40,
        risk=0.25,
        first_entry="2008-10-01",
        last_entry="2010-03-31",
        last_day="2010-12-31",
    )
    write_simulation(scenario, folder, "parquet")


def connect(simulated):
    """Each record gets a number `n`, and a drug or test the number `k` of its code."""
    db = duckdb.connect()
    for name in ("patients", "enrolment", "deaths"):
        db.read_parquet(str(simulated / f"{name}.parquet")).to_table(name)
    numbers = "row_number() over (order by patient_id, event_date, code) as n"
    numbers += ", dense_rank() over (order by code) as k"
    for name in ("dx", "rx", "lab"):
        db.read_parquet(str(simulated / f"{name}.parquet")).select(f"*, {numbers}").to_table(name)
    db.sql("create view people as from patients left join deaths using (patient_id)")
    return db


def save(db, query, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    db.sql(query).write_csv(str(path), **options)


def pack(path, keep=False):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w") as archive:
        archive.write(path, path.name)
    if not keep:
        path.unlink()


def lists(db, drug, diagnosis):
    """The codes of the arms and of the outcome. `drug` and `diagnosis` are the SQL that recodes them."""
    asked = [(drug, "rx", TARGET), (drug, "rx", COMPARATOR), (diagnosis, "dx", OUTCOME)]
    queries = [
        f"select distinct {recoded} from {table} where code = '{code}'" for recoded, table, code in asked
    ]
    return [[str(code) for (code,) in db.sql(query).fetchall()] for query in queries]


def records(code, table, system=None, **settings):
    """A plain dimension, from the SQL of its code, of its rows and of its coding system."""
    query = f"select patient_id, {code} as code, {system or 'null'} as system, event_date from {table}"
    return {"from": query, "date": "event_date", "system": system and "system", **settings}


PATIENTS = {"from": "from patients", "birth_date": "birth_date", "sex": "sex"}
DEATHS = {"from": "from deaths"}
NDC = "lpad(cast(93000000 + k as text), 11, '0')"
UNDOTTED = "replace(code, '.', '')"
ICD = f"if(event_date < {ICD10_BEGINS}, '', 'G') || {UNDOTTED}"
REVISION = f"if(event_date < {ICD10_BEGINS}, 9, 10)"
BOTH_REVISIONS = f"'ICD' || {REVISION} || ':' || {ICD}"


def de_synpuf(db, folder):
    """Yearly beneficiary files, codes in any of many columns, and an archive beside what it unpacks to."""
    # The first id could be read as a number in scientific notation.
    id_ = "if(patient_id = 1, '0001234567890E12', upper(md5(cast(patient_id as text))[:16])) as DESYNPUF_ID"
    day = "strftime({}, '%Y%m%d')".format

    def spread(prefix, count, code, among=None):
        """The code in one of so many columns. With `among`, a row may have its code in none of these."""
        return ", ".join(
            f"if(n % {among or count} = {at}, {code}, null) as {prefix}_{at + 1}" for at in range(count)
        )

    for year in (2008, 2009, 2010):
        query = f"""
            select {id_}, {day("birth_date")} as BENE_BIRTH_DT,
                if(year(death_date) = {year}, {day("death_date")}, null) as BENE_DEATH_DT,
                if(sex = 'M', 1, 2) as BENE_SEX_IDENT_CD, 1 as BENE_RACE_CD, '05' as SP_STATE_CODE,
                '200' as BENE_COUNTY_CD, 12 as BENE_HI_CVRAGE_TOT_MONS
            from people where coalesce(year(death_date), 9999) >= {year}"""
        save(db, query, folder / f"DE1_0_{year}_Beneficiary_Summary_File_Sample_1.csv")
    for table in ("dx", "rx", "lab"):
        db.sql(f"delete from {table} where event_date < date '2008-01-01'")
    hcpcs, claim = "cast(99200 + k as text)", f"{id_}, n as CLM_ID, {day('event_date - 4')} as CLM_FROM_DT"
    stay = f"""
        select {claim}, {day("event_date")} as CLM_THRU_DT, {day("event_date - 4")} as CLM_ADMSN_DT,
            {day("event_date")} as NCH_BENE_DSCHRG_DT, {spread("ICD9_DGNS_CD", 10, UNDOTTED)},
            {spread("ICD9_PRCDR_CD", 6, "cast(3600 + k % 5 as text)")}, {spread("HCPCS_CD", 45, "null")}
        from dx where n % 7 = 0"""
    visit = f"""
        select {claim}, {day("event_date")} as CLM_THRU_DT, {spread("ICD9_DGNS_CD", 10, UNDOTTED)},
            {spread("ICD9_PRCDR_CD", 6, "null")}, {spread("HCPCS_CD", 45, hcpcs)}
        from dx where n % 7 in (1, 2)"""
    office = f"""
        select {claim}, {day("event_date")} as CLM_THRU_DT, {spread("ICD9_DGNS_CD", 8, UNDOTTED, 9)},
            {spread("HCPCS_CD", 13, hcpcs)}, {spread("LINE_ICD9_DGNS_CD", 13, UNDOTTED)}
        from dx where n % 7 > 2 and n % 2 = """
    drugs = f"""
        select {id_}, n as PDE_ID, {day("event_date")} as SRVC_DT, {NDC} as PROD_SRVC_ID,
            30.0 as QTY_DSPNSD_NUM,
            days_supply as DAYS_SUPLY_NUM
        from rx"""
    files = {
        "Inpatient_Claims_Sample_1": stay,
        "Outpatient_Claims_Sample_1": visit,
        "Carrier_Claims_Sample_1A": office + "0",
        "Carrier_Claims_Sample_1B": office + "1",
        "Prescription_Drug_Events_Sample_1": drugs,
    }
    for name, query in files.items():
        save(db, query, folder / f"DE1_0_2008_to_2010_{name}.csv")
    pack(folder / "DE1_0_2008_to_2010_Inpatient_Claims_Sample_1.csv", keep=True)
    short = {"truncate": 3, "coding": "icd9"}
    plain = {
        "patients": PATIENTS,
        "deaths": DEATHS,
        "cohort": {"data_start": "2008-01-01", "study_end": "2010-12-31"},
        "dimensions": {
            "inpatient_dx": records("code", "dx where n % 7 = 0", **short),
            "inpatient_px": records("3600 + k % 5", "dx where n % 7 = 0"),
            "outpatient_dx": records("code", "dx where n % 7 in (1, 2)", **short),
            "outpatient_px": records(hcpcs, "dx where n % 7 in (1, 2)"),
            "carrier_dx": records("code", "dx where n % 7 > 2", **short, distinct_days=True),
            "carrier_px": records(hcpcs, "dx where n % 7 > 2"),
            "drugs": records(NDC, "rx"),
        },
        "drugs": "drugs",
        "events": ["inpatient_dx", "outpatient_dx", "carrier_dx"],
    }
    return Shape(*lists(db, NDC, "code"), plain)


def cprd_aurum(db, folder):
    """Zipped parts in folders, ids that no float holds, junk dates, and practices that stop giving data."""
    patid, day = "900000000000020001 + patient_id as patid", "strftime({}, '%d/%m/%Y')".format
    medcode, prodcode = "123456781000006101 + k", "9876541000033101 + k"
    last_collection = "if(patient_id % 3 = 0, date '2010-05-06', date '2010-12-31')"
    db.sql("""
        create view registered as
        select patient_id, min(start_date) as start_date, nullif(max(end_date), date '2010-12-31') as end_date
        from enrolment group by all""")
    tables = {
        "Patient": f"""
            select {patid}, 20000 + patient_id % 3 as pracid, if(sex = 'M', 1, 2) as gender,
                year(birth_date) as yob, null as mob, {day("death_date + 40")} as emis_ddate,
                {day("start_date")} as regstartdate, 3 as patienttypeid, {day("end_date")} as regenddate,
                cast(patient_id % 20 != 0 as int) as acceptable, {day("death_date")} as cprd_ddate
            from people join registered using (patient_id)""",
        "Observation": f"""
            select {patid}, n as obsid, {day("if(n % 400 = 0, date '1860-01-01', event_date)")} as obsdate,
                {day("event_date + 9")} as enterdate, {medcode} as medcodeid, null as value
            from dx""",
        "DrugIssue": f"""
            select {patid}, n as issueid, {day("event_date")} as issuedate,
                {day("event_date + 9")} as enterdate,
                {prodcode} as prodcodeid, 28 as quantity, if(n % 30 = 0, -28, days_supply) as duration
            from rx""",
    }
    for name, query in tables.items():
        for part in (0, 1):
            path = folder / name / f"Study_Extract_{name}_00{part + 1}.txt"
            save(db, f"from ({query}) where patid % 2 = {part}", path, sep="\t")
            pack(path)
    others = {
        "Study_Extract_Practice_001": f"""
            select distinct 20000 + patient_id % 3 as pracid, {day(last_collection)} as lcd, null as uts,
                5 as region
            from patients""",
        "Study_Extract_Consultation_001": f"select {patid}, 1 as consid, 7 as consmedcodeid from patients",
        "Lookups/202205_EMISMedicalDictionary": f"""
            select distinct {medcode} as MedCodeId, code as Term from dx""",
        "Lookups/202205_EMISProductDictionary": f"""
            select distinct {prodcode} as ProdCodeId, 1 as dmdid, code as "Term from EMIS" from rx""",
    }
    for name, query in others.items():
        save(db, query, folder / f"{name}.txt", sep="\t")
    plain = {
        "patients": {
            "from": "select *, year(birth_date) as born from patients where patient_id % 20 != 0",
            "birth_year": "born",
            "sex": "sex",
        },
        "enrolment": {
            "from": f"select * replace (least(end_date, {last_collection}) as end_date) from registered"
        },
        "deaths": DEATHS,
        "dimensions": {
            "observations": records(f"cast({medcode} as text)", "dx where n % 400 != 0"),
            "drug_issues": records(f"cast({prodcode} as text)", "rx"),
        },
        "drugs": "drug_issues",
        "events": "observations",
    }
    return Shape(*lists(db, prodcode, medcode), plain, ["observations", "drug_issues"])


def synthea(db, folder):
    """Ids that are a row's and not a patient's, times with a zone, and insurance that is no enrolment."""
    folder, uuid = folder / "csv", "cast(cast(md5(cast({} as text)) as uuid) as text)".format
    patient, time = f"{uuid('patient_id')} as PATIENT", "strftime(event_date, '%Y-%m-%dT14:05:09Z')"
    snomed, rxnorm, loinc = "44054000 + k", "if(k % 2 = 0, 10000, 1000000) + k", "2000 + k || '-4'"
    named = "{} as CODE, 'Name of ' || code as DESCRIPTION".format
    # These started the drug before the ten years that are complete, and so are no new users.
    early = f"code in ('{TARGET}', '{COMPARATOR}') and patient_id % 10 = 0"
    db.sql(f"update rx set event_date = date '1999-01-01' where {early}")
    db.sql(
        "insert into lab by name select 1 as patient_id, 'x' as code, date '2010-12-31' as event_date, 1 as k"
    )
    files = {
        "patients": f"""
            select {uuid("patient_id")} as Id, birth_date as BIRTHDATE, death_date as DEATHDATE, 'x' as FIRST,
                'white' as RACE, sex as GENDER, '01001' as ZIP
            from people""",
        "encounters": f"""
            select {uuid("n")} as Id, {time} as START, {time} as STOP,
                {patient}, 'wellness' as ENCOUNTERCLASS,
                {named("185349000 + k % 3")}
            from lab""",
        "conditions": f"select event_date as START, null as STOP, {patient}, {named(snomed)} from dx",
        "medications": f"""
            select {time} as START, null as STOP, {patient}, {named(rxnorm)}, 1 as DISPENSES from rx""",
        "observations": f"""
            select {time} as DATE, {patient}, {named(loinc)}, 'text' as VALUE from lab
            union all select {time}, {patient}, 'QALY', 'QALY', '1.0' from lab""",
        "payer_transitions": f"""
            select {patient}, start_date as START_DATE, end_date as END_DATE from enrolment""",
    }
    for name, query in files.items():
        save(db, query, folder / f"{name}.csv")
    plain = {
        "patients": PATIENTS,
        "deaths": DEATHS,
        "cohort": {"data_start": "2000-12-31", "study_end": "2010-12-31"},
        "dimensions": {
            "conditions": records(snomed, "dx", ever=True),
            "medications": records(rxnorm, "rx", coding="exact"),
            "observations": records(loinc, "lab"),
            "encounters": records("185349000 + k % 3", "lab"),
        },
        "drugs": "medications",
        "events": "conditions",
    }
    return Shape(*lists(db, rxnorm, snomed), plain, list(plain["dimensions"]))


def mimic_iv(db, folder):
    """Dates moved by a different number of years for each patient, and diagnoses that have only a stay."""
    years = "100 + 4 * (patient_id % 20)"  # leap years stay leap years, so no number of days changes
    subject = "10000000 + patient_id as subject_id"
    shifted = f"cast({{}} + to_years(cast({years} as int)) as date)".format
    time = f"{shifted('{}')} + interval 14 hour".format
    group = "if(patient_id % 2 = 0, '2008 - 2010', '2011 - 2013')"
    drug = "'Drug ' || k || ', oral'"
    for table in ("dx", "rx", "lab"):
        db.sql(f"delete from {table} where event_date < date '2001-01-01'")
    db.sql("create table stays as select patient_id, event_date, min(n) as stay from dx group by all")
    icd, procedure = f"{ICD} as icd_code, {REVISION} as icd_version", "cast(3600 + k % 5 as text)"
    files = {
        "patients": f"""
            select {subject}, sex as gender, 2009 - year(birth_date) as anchor_age,
                2009 + {years} as anchor_year,
                {group} as anchor_year_group, {shifted("death_date")} as dod
            from people""",
        "admissions": f"""
            select {subject}, stay as hadm_id, {time("event_date - 3")} as admittime,
                {time("event_date")} as dischtime,
                if(stay % 2 = 0, {time("event_date - 4")}, null) as edregtime
            from stays""",
        "diagnoses_icd": f"""
            select {subject}, stay as hadm_id, 1 as seq_num, {icd}
            from dx join stays using (patient_id, event_date)""",
        "procedures_icd": f"""
            select {subject}, 1 as hadm_id, {shifted("event_date")} as chartdate, {procedure} as icd_code,
                9 as icd_version
            from lab where n % 4 = 0""",
        "prescriptions": f"""
            select {subject}, {time("event_date")} as starttime, {time("event_date + 2")} as stoptime,
                'MAIN' as drug_type, if(n % 9 = 0, upper({drug}), {drug}) as drug, '0' as ndc
            from rx
            union all select {subject}, {time("event_date")}, null, 'BASE', 'Bag', '0' from rx""",
        "labevents": f"""
            select n as labevent_id, {subject}, n as specimen_id, 50800 + k as itemid,
                {time("event_date")} as charttime,
                1.5 as valuenum, 'mg/dL' as valueuom,
                if(n % 99 = 0, 'Two' || chr(10) || 'lines', null) as comments
            from lab""",
        "d_icd_diagnoses": f"select distinct {icd}, 'Name of ' || code as long_title from dx",
        "d_icd_procedures": f"""
            select distinct {procedure} as icd_code, 9 as icd_version, 'Name' as long_title from lab""",
        "d_labitems": """
            select distinct 50800 + k as itemid, code as label, 'Blood' as fluid, 'A' as category from lab""",
    }
    for name, query in files.items():
        save(db, query, folder / "hosp" / f"{name}.csv.gz")
    save(db, f"select {subject}, 1 as stay_id from patients", folder / "icu" / "icustays.csv.gz")
    save(db, "select 1 as itemid, 'a' as label", folder / "icu" / "d_items.csv.gz")
    plain = {
        "patients": {
            "from": f"select *, year(birth_date) as born, {group} as era from patients",
            "birth_year": "born",
            "sex": "sex",
        },
        "enrolment": {
            "from": """
                select patient_id, min(event_date - if(stay % 2 = 0, 4, 3)) as start_date,
                    max(event_date) + 365 as end_date
                from stays group by all"""
        },
        "deaths": DEATHS,
        "cohort": {
            "washout_days": 0,
            "include_index_day": False,
            "covariates": ["age", "sex", "era"],
            "study_end": "2012-12-31",  # after everyone's last day
        },
        "dimensions": {
            "diagnoses": records(ICD, "dx", REVISION, coding="icd"),
            "procedures": records(f"'9:' || {procedure}", "lab where n % 4 = 0"),
            "prescriptions": records(f"upper({drug})", "rx"),
            "labs": records("50800 + k", "lab"),
        },
        "drugs": "prescriptions",
        "events": "diagnoses",
    }
    return Shape(*lists(db, drug, BOTH_REVISIONS), plain, ["diagnoses", "procedures", "labs"])


def sentinel(db, folder, version=8):
    """SAS files, both revisions of the ICD, other kinds of code, and periods without cover for drugs."""
    drug = f"{NDC} as Rx, 'ND' as Rx_CodeType" if version == 8 else f"{NDC} as NDC"
    setting = "['IP', 'IS', 'AV', 'ED', 'OA'][n % 5 + 1]"
    files = {
        "enrollment": """
            select patient_id as PatID, start_date as Enr_Start, end_date as Enr_End, 'Y' as MedCov,
                if(patient_id % 15 = 0, 'N', 'Y') as DrugCov, 'Y' as Chart
            from enrolment
            union all select patient_id, date '2000-01-01', date '2010-12-31', 'N', 'Y', 'N' from patients""",
        "demographic": """
            select patient_id as PatID, birth_date as Birth_Date, sex as Sex, 'U' as Hispanic
            from patients""",
        "death": "select patient_id as PatID, death_date as DeathDt, 'E' as Confidence from deaths",
        "dispensing": f"""
            select patient_id as PatID, event_date as RxDate, {drug}, days_supply as RxSup from rx""",
        "diagnosis": f"""
            select patient_id as PatID, event_date as ADate, {setting} as EncType, {ICD} as DX,
                lpad(cast({REVISION} as text), 2, '0') as Dx_Codetype
            from dx
            union all select patient_id, event_date, 'AV', '44054006', 'SM' from dx where n % 50 = 0""",
        "procedure": """
            select patient_id as PatID, event_date as ADate, cast(99200 + k as text) as PX,
                'C4' as PX_CodeType
            from lab where n % 2 = 0""",
        "lab_result": """
            select patient_id as PatID, code as MS_Test_Name, if(n % 3 = 0, event_date, null) as Order_dt,
                if(n % 3 = 0, null, event_date) as Lab_dt, event_date + 30 as Result_dt
            from lab where n % 2 = 1""",
        "encounter": "select patient_id as PatID, event_date as ADate, 'AV' as EncType from dx",
    }
    folder.mkdir()
    for name, query in files.items():
        table = db.sql(query)
        dates = [column for column, kind in zip(table.columns, table.types, strict=True) if kind == "DATE"]
        days = ", ".join(f"cast({column} - date '1960-01-01' as double) as {column}" for column in dates)
        frame, formats = table.select(f"* replace ({days})").df(), dict.fromkeys(dates, "MMDDYY10.")
        pyreadstat.write_xport(frame, str(folder / f"{name}.xpt"), variable_format=formats)
    short = {"coding": "icd", "system": REVISION, "truncate": 3}
    plain = {
        "patients": PATIENTS,
        "enrolment": {"from": "from enrolment where patient_id % 15 != 0"},
        "deaths": DEATHS,
        "dimensions": {
            "inpatient_dx": records(ICD, "dx where n % 5 < 2", **short),
            "outpatient_dx": records(ICD, "dx where n % 5 >= 2", **short),
            "procedures": records("'C4:' || 99200 + k", "lab where n % 2 = 0"),
            "dispensing": records(NDC, "rx", "'ND'" if version == 8 else None),
            "labs": records("code", "lab where n % 2 = 1"),
        },
        "drugs": "dispensing",
        "events": ["inpatient_dx", "outpatient_dx"],
    }
    return Shape(*lists(db, NDC, BOTH_REVISIONS), plain)


def sentinel_7(db, folder):
    return sentinel(db, folder, version=7)
