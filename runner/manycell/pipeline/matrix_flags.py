"""The flags that the matrix file gives a cell, which the driver adds to each compilation."""

from manycell.axes import combine_contributions
from manycell.builders.environment import split_flag_variable
from manycell.driver.orders import Additions, MatrixFlags
from manycell.pipeline.plan import Plan
from manycell.toolchains.flag_sorting import sort_flags


def list_flag_additions(plan: Plan) -> list[Additions]:
    """Return the order to add the flags of the settings and the axes, if there are any.

    The build type's flags are not among them, since they must not override the project's own.
    """
    build = plan.settings.build
    axis_flags = combine_contributions(plan.cell).flags

    def list_flags(variable: str, configured: tuple[str, ...]) -> list[str]:
        return [*split_flag_variable(plan.settings.env, variable), *axis_flags, *configured]

    by_language = {
        "c": list_flags("CFLAGS", build.cflags),
        "cxx": list_flags("CXXFLAGS", build.cxxflags),
        "fortran": list_flags("FFLAGS", build.fflags),
    }
    for_links = list_flags("LDFLAGS", build.ldflags)
    if not for_links and not any(by_language.values()):
        return []
    flags = MatrixFlags(
        by_language={language: sort_flags(words) for language, words in by_language.items()},
        for_links=sort_flags(for_links),
        exempt_globs=build.keep_own_flags,
        project=str(plan.folders.project),
    )
    return [Additions(matrix_flags=flags)]
