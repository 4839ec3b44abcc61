"""Counting the instructions of benchmarks, with a plugin for QEMU.

counter.c makes a program's clocks advance with its instructions. The program's own harness then
reports counts where it believes that it reports times. `suites.counting` is the interface.
"""
