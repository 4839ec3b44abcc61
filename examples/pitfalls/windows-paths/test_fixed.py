import os
import re
import tempfile
from pathlib import Path


def test_a_path_in_a_pattern():
    folder = os.path.join("build", "lib")
    assert re.match(re.escape(folder), os.path.join(folder, "demo"))


def test_a_common_folder():
    paths = [Path.cwd(), Path(tempfile.gettempdir())]
    same_drive = [path for path in paths if path.drive == paths[0].drive]
    assert os.path.commonpath(same_drive)
