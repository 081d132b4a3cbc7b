"""Writing a study's scripts. Only the unedited files of an earlier `compile` are replaced."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import jinja2

from hdps_duck.errors import InputError
from hdps_duck.study.study import Study
from hdps_duck.warehouse.scripts.dialects import dialect_named
from hdps_duck.warehouse.scripts.plan import Plan

MANIFEST = ".hdps-duck-scripts.json"
CLEANUP = "cleanup/drop_tables.sql"


def compile_study(study: Study, dialect: str, out: Path) -> list[Path]:
    """Write the numbered scripts, and return them in order. Nothing is written unless all translate."""
    plan = Plan(study, dialect_named(dialect))
    scripts = {}
    for number, script in enumerate(plan.scripts.values(), 1):
        title = f"-- Step {number} of {len(plan.scripts)}, for {plan.dialect.title}: {script.name}"
        heading = f"{title}\n{script.heading}"
        scripts[f"{number:03}_{script.name}.sql"] = "\n\n".join([heading.strip(), *script.statements]) + "\n"
    cleanup = "\n".join(["-- Drop the tables and views that the numbered scripts make.", *plan.cleanup(), ""])
    guide = jinja2.Template(
        Path(__file__).with_name("README.md.j2").read_text(encoding="utf-8"), trim_blocks=True
    )
    try:
        _replace(out, scripts | {CLEANUP: cleanup, "README.md": guide.render(plan=plan, cleanup=CLEANUP)})
    except OSError as error:
        raise InputError(f"Cannot write the scripts: {error.filename or out}: {error.strerror}.") from None
    return [out / name for name in scripts]


def _replace(out: Path, texts: Mapping[str, str]) -> None:
    files = {name: text.encode() for name, text in texts.items()}
    listed = _listed(out)
    present = [*out.glob("[0-9][0-9][0-9]_hdps_*.sql"), *(out / name for name in files)]
    present = sorted({path for path in present if path.exists() or path.is_symlink()})
    for path in present:
        if path.is_symlink() or _digest(path.read_bytes()) not in listed:
            problem = "is not as an earlier `compile` wrote it, so it is left alone"
            raise InputError(f"{path} {problem}. Move it, or choose another folder.")
    (out / CLEANUP).parent.mkdir(parents=True, exist_ok=True)
    # The new digests come first, so that a run that is cut short leaves only files that the next may replace.
    (out / MANIFEST).write_text(
        json.dumps(sorted({*listed, *map(_digest, files.values())})), encoding="utf-8"
    )
    for path in present:
        path.unlink()
    for name, content in files.items():
        (out / name).write_bytes(content)
    (out / MANIFEST).write_text(json.dumps(sorted(map(_digest, files.values()))), encoding="utf-8")


def _listed(out: Path) -> list[str]:
    try:
        return [str(digest) for digest in json.loads((out / MANIFEST).read_bytes())]
    except (FileNotFoundError, ValueError, TypeError):
        return []


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
