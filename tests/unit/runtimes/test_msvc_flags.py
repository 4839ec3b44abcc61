import pytest

from manycell.runtimes.wine.forwarder.msvc_flags import translate_flags


@pytest.mark.parametrize(
    ("given", "is_cxx", "kept", "dropped"),
    [
        (
            "/O2 /EHsc /std:c++17 /DA=1 /D B /UC",
            True,
            "-O2 -fexceptions -std=gnu++17 -DA=1 -D B -UC",
            "",
        ),
        ("/std:c++17 /GR- /std:c11", False, "-std=gnu11", ""),
        ("/arch:AVX /openmp:llvm -W3 -EHsc", True, "-mavx -fopenmp -Wall -fexceptions", ""),
        (
            "/DEBUG /LTCG /MD -wd4996 /LIBPATH:Z:\\a Ws2_32.lib",
            False,
            "-LZ:\\a -lWs2_32",
            "/DEBUG /LTCG /MD -wd4996",
        ),
        (
            "-MD -O3 -Wall /usr/include/a.h Z:\\a.c",
            False,
            "-MD -O3 -Wall /usr/include/a.h Z:\\a.c",
            "",
        ),
    ],
)
def test_flags_are_translated_or_named(given, is_cxx, kept, dropped):
    assert translate_flags(given.split(), is_cxx) == (kept.split(), dropped.split())
