"""Sanitizers under a real seccomp filter that treats `personality` as Docker's default one does."""

import platform
import subprocess
import sys

import pytest
from harness import Project

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it knows x86-64's layout")

LIKE_DOCKER = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xffffffff, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, ADDR_NO_RANDOMIZE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 125;
    return execv(argv[1], argv + 1);
}
"""
# Only root could give the kernel more randomness. But it keeps room for the stack above all
# libraries, so a huge stack limit also lets random addresses reach below TSan's range for them.
# A Python that starts with that limit can make no thread, so the keepers' server gets it later.
WITH_LOW_LIBRARIES = """
import psutil, resource, runpy
from pathlib import Path
from manycell.system.process import Launcher
Launcher().check_output("starting the server", ["/bin/true"], env={}, cwd=Path("/"))
(server,) = psutil.Process().children()
server.rlimit(resource.RLIMIT_STACK, (2**40, resource.RLIM_INFINITY))
runpy.run_module("manycell", run_name="__main__")
"""
MATRIX = """
    matrix: {sanitizer: tsan}
    build: {command: "cc main.c -o main"}
    suites: {main: {command: ./main}}
    """


def test_tsan_is_skipped_with_its_cause_only_where_it_cannot_start(tmp_path):
    like_docker = tmp_path / "like-docker"
    subprocess.run(["cc", "-xc", "-", "-o", like_docker], input=LIKE_DOCKER, text=True, check=True)
    project = Project(tmp_path / "project", MATRIX, {"main.c": "int main(void) { return 0; }"})
    python = [sys.executable, "-c", WITH_LOW_LIBRARIES]

    ran = project.finish(project.start("run", program=[like_docker, *python]))
    assert ran.cell["status"] == "skipped", ran
    assert "`personality` call" in ran.cell["reason"]
    assert "--security-opt seccomp=unconfined" in ran.cell["reason"]

    ran = project.finish(project.start("run", program=python))
    assert ran.cell["status"] == "passed", ran
