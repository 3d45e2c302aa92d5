"""Runs the tool as a process. Each index has a name, so that one lake can have several."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pruning.measure import timed


@dataclass
class Index:
    program: Path
    lake: Path
    folder: Path

    def command(self, name: str, *options: str) -> list[str]:
        return [str(self.program), name, str(self.lake), "--index", str(self.folder), *options]

    def update(self, *options: str) -> float:
        return timed(partial(subprocess.check_output, self.command("index", *options)))[0]

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.parent.mkdir(parents=True, exist_ok=True)

    def rebuild(self, *options: str) -> float:
        self.remove()
        return self.update(*options)

    def prune(self, *options: str) -> dict[str, list[int]]:
        found = json.loads(subprocess.check_output(self.command("prune", "--json", *options)))
        return {file["path"]: file["row_groups"] for file in found}

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())


@dataclass
class Tool:
    program: Path
    indexes: Path
    older: Path | None

    def index(self, lake: Path, name: str) -> Index:
        return Index(self.program, lake, self.indexes / name)

    def current(self, lake: Path, name: str, *options: str) -> Index:
        """An index that this very build of the tool made. It is kept between runs."""
        index, stamp = self.index(lake, name), self.indexes / f"{name}.made-by"
        maker = (
            f"{self.program.resolve()} {self.program.stat().st_mtime_ns} {lake.stat().st_mtime_ns} {options}"
        )
        if not stamp.exists() or stamp.read_text() != maker:
            stamp.unlink(missing_ok=True)
            print(f"indexing {lake.name}: {index.rebuild(*options):.2f} s, {index.size() / 1e6:.1f} MB")
            stamp.write_text(maker)
        return index
