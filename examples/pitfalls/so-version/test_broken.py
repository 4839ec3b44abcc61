import os


def test_version():
    names = os.listdir(os.environ["MANYCELL_LIB_DIR"])
    assert max(name.partition(".so.")[2] for name in names) == "1.2.3"
