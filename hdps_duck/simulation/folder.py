"""The folder of a simulated database."""

import json
from contextlib import AbstractContextManager
from pathlib import Path

from hdps_duck.folders import SharedFolder, file_digest, list_files


class SimulatedFolder(SharedFolder):
    """Ours are the files that still have the digest under which the manifest lists them."""

    manifest, state = ".simulated.json", ".simulating"
    not_ours = "is not as the simulator wrote it"

    def own_files(self) -> set[str]:
        listed = self.read_manifest()
        digests = listed.items() if isinstance(listed, dict) else ()
        return {self.manifest, *(name for name, digest in digests if digest and self.digest(name) == digest)}

    def seal(self, draft: Path) -> None:
        digests = {name: file_digest(draft / name) for name in list_files(draft)}
        (draft / self.manifest).write_text(json.dumps(digests, indent=2), encoding="utf-8")


def generated_files(folder: Path) -> AbstractContextManager[Path]:
    """An empty folder, whose files then replace those generated in `folder` before."""
    return SimulatedFolder(folder).replacing(["study.yml"])
