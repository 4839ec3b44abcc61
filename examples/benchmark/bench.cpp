#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

extern "C" uint32_t sum(const uint32_t *values, size_t count);

static void BM_sum(benchmark::State &state) {
    std::vector<uint32_t> values(state.range(0), 1);
    for (auto _ : state)
        benchmark::DoNotOptimize(sum(values.data(), values.size()));
    state.SetBytesProcessed(state.iterations() * values.size() * sizeof values[0]);
}
BENCHMARK(BM_sum)->Arg(64)->Arg(16384);

BENCHMARK_MAIN();
