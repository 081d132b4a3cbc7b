"""The Jinja context in which SQLFluff renders sql/: the runner's own, under the vars of study.yml."""

from pathlib import Path

import yaml

from hdps_duck import templates as dbt_jinja

_variables = yaml.safe_load(Path(__file__).with_name("study.yml").read_bytes())
dbt_jinja._rendering.set(dbt_jinja.Rendering("duckdb", _variables, str, dbt_jinja.Rendered()))
globals().update(dbt_jinja.context())
