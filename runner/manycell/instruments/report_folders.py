"""A folder of report files for each test, for code that writes its reports through one symlink."""

from collections.abc import Iterable
from pathlib import Path

from manycell.suites.watch import hash_test_id
from manycell.system.process.output import decode_output
from manycell.system.scripts import UnquotedWord, quote_command


class ReportFolders:
    """The folders of one suite. Tests run one at a time, and the link follows them."""

    def __init__(self, root: Path, link: Path) -> None:
        self.root = root
        self._link = link
        self._bytes_read: dict[Path, int] = {}

    def get_folder(self, test_id: str) -> Path:
        """Return the folder that gets the reports while a test runs."""
        return self.root / hash_test_id(test_id)

    def point_link_at(self, test_id: str) -> None:
        """Send the next reports to a test's folder."""
        folder = self.get_folder(test_id)
        folder.mkdir(parents=True, exist_ok=True)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(folder)

    def make_pointing_script(self) -> str:
        """Return `point_link_at` as a line of shell, in which `$1` names the test's folder."""
        folder = UnquotedWord(f'{quote_command([self.root])}/"$1"')
        link = quote_command([self._link])
        return f"command -p mkdir -p {folder} && command -p ln -sfn {folder} {link} || exit"

    def list_other_folders(self, test_ids: Iterable[str]) -> list[Path]:
        """Return the folders that belong to none of these tests."""
        known_folders = set(map(self.get_folder, test_ids))
        return [folder for folder in sorted(self.root.glob("*/")) if folder not in known_folders]

    def read_new_text(self, file: Path) -> str:
        """Return what has been added to a file since it was last read."""
        with file.open("rb") as opened:
            opened.seek(self._bytes_read.get(file, 0))
            text = decode_output(opened.read())
            self._bytes_read[file] = opened.tell()
        return text
