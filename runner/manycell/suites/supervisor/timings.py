"""A benchmark's record, from what the plugin has measured."""

from typing import Any

from manycell.model.results import Benchmark, Test
from manycell.system.process.output import printable

_RATES = {"bytes": "GB/s", "flops": "GFLOP/s"}
OF_PEAK = "% of peak bandwidth"


def benchmark(test: Test, timing: dict[str, Any]) -> Benchmark:
    median = timing["median"]
    rounds = int(timing["rounds"])
    peak = timing.get("peak", 0) / 1e9
    amounts = {unit: timing[work] for work, unit in _RATES.items() if work in timing}
    rates = {unit: amount / median / 1e9 for unit, amount in amounts.items() if median}
    if peak and "GB/s" in rates:
        rates[OF_PEAK] = 100 * rates["GB/s"] / peak
    spread = (timing["min"], timing["iqr"])
    device = printable(timing.get("device", ""))
    return Benchmark(
        test.id, median, test.suite, *spread, rounds, rates, device, peak, timing["q1"]
    )
