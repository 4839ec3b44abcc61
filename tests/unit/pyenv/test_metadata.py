"""Reading which Pythons a project supports."""

import pytest
from samples import write

from manycell.pyenv.metadata import read_supported_pythons

SETUP_PY = "setup(name='a', python_requires='>=3.8')"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.10, <4"'}, "<4,>=3.10"),
        ({"setup.cfg": "[options]\npython_requires = >=3.9\n"}, ">=3.9"),
        ({"setup.py": SETUP_PY}, ">=3.8"),
        ({"pyproject.toml": "requires-python = '>=3.12'", "setup.py": SETUP_PY}, ">=3.12"),
        ({"pyproject.toml": "# requires-python = '>=3.12'", "setup.py": SETUP_PY}, ">=3.8"),
        ({"pyproject.toml": "requires-python = 'any'", "setup.py": SETUP_PY}, ">=3.8"),
        ({"setup.py": "setup(python_requires=OLDEST)"}, ""),
        ({}, ""),
    ],
)
def test_the_first_valid_declaration_counts(tmp_path, files, expected):
    assert read_supported_pythons(write(tmp_path, files)) == expected
