"""Installing a cell's own driver, with the matrix's flags and the paths of its dependencies."""

from manycell.artifacts.marks import spell_part_of_mark
from manycell.axes import COMPILER, SANITIZER, combine_contributions
from manycell.builders.environment import split_flag_variable
from manycell.driver.orders import Additions, LinkLog, MatrixFlags, NvccFlags, SortedFlags
from manycell.pipeline.plan import Plan
from manycell.platforms.platform import Platform
from manycell.provision.native_deps import SearchPaths
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import Runtime
from manycell.toolchains import cuda_stubs, dialects, for_build
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.flag_sorting import select_flags_for_links


def install_driver(
    compilers: Compilers,
    runtime: Runtime | None,
    additions: list[Additions],
    toolkit: Toolkit | None,
    plan: Plan,
    provisioner: Provisioner,
) -> Compilers:
    """Return the compilers behind the cell's own driver."""
    adapter = runtime.adapter if runtime else None
    link_log = LinkLog(
        folder=str(plan.folders.build_tree),
        own_mark=b"" if does_driver_change_code(plan, runtime) else _choose_own_mark(plan),
    )
    for_cell = compilers.with_cell_driver(
        adapter=adapter,
        additions=[*_list_flag_additions(plan), *additions],
        nvcc=toolkit.nvcc if toolkit else None,
        link_log=link_log,
        folders=plan.folders,
        provisioner=provisioner,
    )
    if not runtime or not runtime.libc:
        return for_cell
    # The cell has its own C library, but its programs run on the host. So its compilers also build
    # the build's helper programs, which must not mix two C libraries. They get none of its flags.
    for_host = compilers.with_cell_driver(
        adapter=adapter,
        additions=additions,
        nvcc=None,
        link_log=link_log,
        folders=plan.folders,
        provisioner=provisioner,
        name="compilers-for-build",
    )
    return for_build.add_for_build_variables(for_cell, for_host)


def does_driver_change_code(plan: Plan, runtime: Runtime | None) -> bool:
    """Return whether a cell has flags, a sanitizer or another C library."""
    return any([_list_flag_additions(plan), plan.cell[SANITIZER], runtime and runtime.libc])


def _choose_own_mark(plan: Plan) -> bytes:
    """Return a part of the mark that the cell's compiler leaves, if that is known."""
    # A compiler of the user's own may be a derivative that has another mark.
    if plan.settings.compilers:
        return b""
    compiler = plan.cell[COMPILER]
    return spell_part_of_mark(compiler.reported_family, compiler.version)


def make_additions_for_deps(
    deps: SearchPaths, runtime: Runtime | None, platform: Platform
) -> Additions:
    """Return what lets each linked binary find the native dependencies, whatever its variables."""
    folders = tuple(map(str, deps.libraries))
    words = []
    if platform.system.binary_format == "ELF":
        # A cross linker looks for the libraries of libraries only there.
        words += ["-Xlinker", "-rpath-link", "-Xlinker", ":".join(folders)]
        if not (runtime and runtime.adapter and runtime.adapter.inherits_run_paths):
            # With the old tag, a dependency would win over the project's own library of that name.
            words.append("-Wl,--enable-new-dtags")
    return Additions(link_first=tuple(words), run_paths=folders)


def make_additions_for_stubs(toolkit: Toolkit, provisioner: Provisioner) -> Additions:
    """Return what lets a binary link with NVIDIA's driver. It gets no run path to the stubs."""
    loaded = cuda_stubs.link_under_loaded_names(toolkit.stub_folders, provisioner)
    words = [f"-L{folder}" for folder in toolkit.stub_folders]
    return Additions(link_first=(*words, "-Xlinker", "-rpath-link", "-Xlinker", str(loaded)))


def make_additions_for_nvcc(spelt_flags: str, plan: Plan) -> Additions:
    """Return the order to give nvcc the matrix's flags."""
    flags = NvccFlags(
        text=spelt_flags,
        exempt_globs=plan.settings.build.keep_own_flags,
        project=str(plan.folders.project),
    )
    return Additions(nvcc_flags=flags)


def _list_flag_additions(plan: Plan) -> list[Additions]:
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
    dialect = dialects.get_dialect(plan.cell)
    for_links = list_flags("LDFLAGS", build.ldflags)
    if not for_links and not any(by_language.values()):
        return []
    if dialect.takes_cl_flags:
        # The linker is a program of its own, which knows none of the compiler's flags.
        link_flags = SortedFlags(deciding=tuple(for_links))
    else:
        # The compiler of one language may link the objects of the other.
        needed = select_flags_for_links([*by_language["c"], *by_language["cxx"]])
        link_flags = dialect.sort_flags([*needed, *for_links])
    flags = MatrixFlags(
        by_language={name: dialect.sort_flags(words) for name, words in by_language.items()},
        for_links=link_flags,
        exempt_globs=build.keep_own_flags,
        project=str(plan.folders.project),
    )
    return [Additions(matrix_flags=flags)]
