"""Running the many compilations of a tool that manycell builds for itself."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.system.process import Argv, environment


def run_batch(name: str, commands: Sequence[Argv], folder: Path, provisioner: Provisioner) -> None:
    """Run commands in a folder on all cores, and show the progress as that of building `name`."""
    pool = ThreadPoolExecutor(machine.count_cores())
    try:
        futures = [
            pool.submit(run_build_step, name, words, folder, provisioner) for words in commands
        ]
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            provisioner.report_build(name, done, len(commands))
    finally:
        pool.shutdown(cancel_futures=True)


def run_build_step(name: str, command: Argv, folder: Path, provisioner: Provisioner) -> str:
    """Run one command of building `name` in a folder, and return its output."""
    env = environment.get_basic_variables()
    return provisioner.launcher.check_output(f"building {name}", command, env=env, cwd=folder)
