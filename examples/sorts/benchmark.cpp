// Times the three sorts with Google Benchmark. With -DCHECK it times other sizes, and the chosen sort too.
#include <benchmark/benchmark.h>

#include <cmath>
#include <random>
#include <vector>

#ifdef CHECK
#include "sort.hpp"
#else
#include "sorts.hpp"
#endif

// Each call gets other keys, so that the branch predictor can't learn them.
template <void Sort(Key *, Key *, std::size_t)> void time_sort(benchmark::State &state) {
    static const std::vector<Key> pool = [] {
        std::vector<Key> keys(1 << 18);
        std::generate(keys.begin(), keys.end(), std::mt19937_64());
        return keys;
    }();
    std::size_t n = state.range(0), start = 0;
    std::vector<Key> keys(n), scratch(n);
    for (auto _ : state) {
        std::copy_n(&pool[start], n, keys.data());
        Sort(keys.data(), scratch.data(), n);
        benchmark::DoNotOptimize(keys.data());
        benchmark::ClobberMemory();
        start = start + 2 * n <= pool.size() ? start + n : 0;
    }
    if (!std::is_sorted(keys.begin(), keys.end())) state.SkipWithError("not sorted");
}

// Two sizes an octave from 4 to 8,192, or those halfway between them.
static void sizes(benchmark::internal::Benchmark *family) {
#ifdef CHECK
    const double first = 2.25;
#else
    const double first = 2;
#endif
    family->ArgName("n");
    for (double octave = first; octave <= 13; octave += 0.5) family->Arg(std::lround(std::exp2(octave)));
}

BENCHMARK(time_sort<insertion_sort>)->Name("insertion")->Apply(sizes);
BENCHMARK(time_sort<merge_sort>)->Name("merge")->Apply(sizes);
BENCHMARK(time_sort<radix_sort>)->Name("radix")->Apply(sizes);
#ifdef CHECK
BENCHMARK(time_sort<sort>)->Name("chosen")->Apply(sizes);
#endif
BENCHMARK_MAIN();
