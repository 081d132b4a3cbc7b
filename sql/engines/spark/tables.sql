show tables {{ 'in ' ~ hdps_relation(var('schema')) if var('schema') }}
