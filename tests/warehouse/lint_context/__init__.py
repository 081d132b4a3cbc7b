"""The Jinja context in which SQLFluff renders sql/: the runner's own, under the vars of study.yml."""

from pathlib import Path

import yaml

from hdps_duck.warehouse import project

_variables = yaml.safe_load(Path(__file__).with_name("study.yml").read_bytes())
project._rendering.set(project._Rendering("duckdb", _variables, str, project.Rendered()))
globals().update(project.context())
