// Two Google benchmarks at two sizes. -DLINEAR=1 makes the lookup a linear search.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <numeric>
#include <vector>

#ifndef LINEAR
#define LINEAR 0
#endif

static std::vector<int> sorted_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

static void lookup(benchmark::State& state) {
  auto numbers = sorted_numbers(state.range(0));
  int wanted = numbers.size() / 2;
  for (auto _ : state) {
    benchmark::DoNotOptimize(wanted);
    auto found = LINEAR ? std::find(numbers.begin(), numbers.end(), wanted)
                        : std::lower_bound(numbers.begin(), numbers.end(), wanted);
    benchmark::DoNotOptimize(found);
  }
}
BENCHMARK(lookup)->Arg(1024)->Arg(16384);

static void reverse(benchmark::State& state) {
  auto numbers = sorted_numbers(state.range(0));
  for (auto _ : state) {
    std::reverse(numbers.begin(), numbers.end());
    benchmark::ClobberMemory();
  }
}
BENCHMARK(reverse)->Arg(1024)->Arg(16384);

BENCHMARK_MAIN();
