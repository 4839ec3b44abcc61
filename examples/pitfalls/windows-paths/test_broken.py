import os
import re
import tempfile


def test_a_path_in_a_pattern():
    folder = os.path.join("build", "lib")
    assert re.match(folder, os.path.join(folder, "demo"))


def test_a_common_folder():
    assert os.path.commonpath([os.getcwd(), tempfile.gettempdir()])
