"""Writing a study's scripts. Only the unedited files of an earlier `compile` are replaced."""

import json
from pathlib import Path

import jinja2

from hdps_duck.folders import SharedFolder, file_digest, list_files
from hdps_duck.study.study import Study
from hdps_duck.warehouse.scripts.dialects import dialect_named
from hdps_duck.warehouse.scripts.plan import Plan

CLEANUP, GUIDE = "cleanup/drop_tables.sql", "README.md"


class ScriptsFolder(SharedFolder):
    """Ours are the scripts and the guide whose digests the manifest lists."""

    manifest, state = ".hdps-duck-scripts.json", ".compiling"
    not_ours = "is not as an earlier `compile` wrote it"

    def numbered(self) -> list[str]:
        """Each would run with the new scripts, so none may stay."""
        return [path.name for path in self.path.glob("[0-9][0-9][0-9]_hdps_*.sql")]

    def own_files(self) -> set[str]:
        listed = self.read_manifest()
        digests = set(map(str, listed)) if isinstance(listed, list) else set()
        names = (*self.numbered(), CLEANUP, GUIDE)
        return {self.manifest, *(name for name in names if self.digest(name) in digests)}

    def seal(self, draft: Path) -> None:
        digests = sorted(file_digest(draft / name) for name in list_files(draft))
        (draft / self.manifest).write_text(json.dumps(digests), encoding="utf-8")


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
    texts = scripts | {CLEANUP: cleanup, GUIDE: guide.render(plan=plan, cleanup=CLEANUP)}
    folder = ScriptsFolder(out)
    with folder.replacing(folder.numbered()) as draft:
        (draft / CLEANUP).parent.mkdir()
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode())
    return [out / name for name in scripts]
