"""The build backend: maturin's, with the command-line tool added to each wheel as a native program."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel
from wheel.wheelfile import WheelFile

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    name: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    arguments = maturin.get_maturin_pep517_args(config_settings)
    profile = arguments[arguments.index("--profile") + 1] if "--profile" in arguments else "release"
    _add_script(Path(wheel_directory, name), _build_tool(profile))
    return name


def _build_tool(profile: str) -> Path:
    # Naming both packages gives the crate the features that it has just been compiled with.
    command = ["cargo", "build", "--package=segfilter", "--package=segfilter-python", "--bin=segfilter"]
    command += [f"--profile={profile}", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def _add_script(path: Path, script: Path) -> None:
    with WheelFile(path) as old:
        entries = [(entry, old.read(entry)) for entry in old.infolist() if entry.filename != old.record_path]
    with WheelFile(path, "w") as new:
        new.write(str(script), f"{new.dist_info_path.removesuffix('.dist-info')}.data/scripts/{script.name}")
        for entry, content in entries:
            new.writestr(entry, content)
