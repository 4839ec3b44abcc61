"""A build reads a copy of the project. Users are shown the files that they can edit."""

import os
import re
from pathlib import Path

from msgspec import Struct

from manycell.build.environment import CellFolders


class SourcePaths(Struct, frozen=True):
    folders: CellFolders
    copy: Path
    """Stands for `folders.to_copy`."""

    @property
    def source(self) -> Path:
        """The copy's form of the folder to build."""
        return self.copy / self.folders.source.relative_to(self.folders.to_copy)

    def original(self, path: Path) -> Path:
        """Also for what lies beside the project, and is linked beside its copy."""
        if not path.is_relative_to(self.folders.work / "src") and not path.is_relative_to(
            self.copy
        ):
            return path
        return Path(os.path.normpath(self.folders.to_copy / os.path.relpath(path, self.copy)))

    def as_original(self, text: str) -> str:
        """A tool's output, with the copy's path replaced."""
        return text.replace(f"{self.copy.as_posix()}/", f"{self.folders.to_copy.as_posix()}/")

    def as_copied(self, text: str) -> str:
        return re.sub(
            re.escape(self.folders.to_copy.as_posix()) + r"(?![\w.-]|/\.manycell)",
            lambda _: self.copy.as_posix(),
            text,
        )

    def shown(self, name: str) -> str:
        """A file as a tool named it, relative to the matrix file."""
        places = (self.source, self.folders.tree, self.folders.root)
        paths = (Path(os.path.normpath(place / name)) for place in places)
        path = next(filter(os.path.exists, paths), Path(name))
        path = original if (original := self.original(path)).exists() else path
        root = self.folders.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
