// With CHANGED=1 in the environment it is the next version of itself, so one build serves as both.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>

static bool is_set(const char* name) { return getenv(name) && *getenv(name) == '1'; }

static void spin(benchmark::State& state, long steps) {
  for (auto _ : state)
    for (long i = 0; i < steps; i++) benchmark::DoNotOptimize(i);
}

static void work(benchmark::State& state) {
  spin(state, 1000 * state.range(0) * (state.range(0) == 1 && is_set("CHANGED") ? 4 : 1));
}

static void plain(benchmark::State& state) { spin(state, 1000); }

static void exact(benchmark::State& state, double seconds) {
  for (auto _ : state) state.SetIterationTime(seconds);
  state.SetLabel(is_set("WRONG") ? "sum=41" : "sum=42");
}

static void breaks(benchmark::State& state) {
  if (is_set("CHANGED")) return state.SkipWithError("no such file");
  plain(state);
}

static void mended(benchmark::State& state) {
  if (!is_set("CHANGED")) abort();
  plain(state);
}

static void unsupported(benchmark::State& state) {
#ifdef CAN_SKIP
  state.SkipWithMessage("needs AVX-512");
#else
  state.SkipWithError("needs AVX-512");
#endif
}

int main(int argc, char** argv) {
  using benchmark::RegisterBenchmark;
  puts("Loading the data");
  RegisterBenchmark("work", work)->Arg(1)->Arg(16);
  RegisterBenchmark("odd<int[2]>(a+b)*{c}|^$.?\\ \"é", plain);
  RegisterBenchmark("twin", exact, 1e-4)->UseManualTime();
  RegisterBenchmark("twin", exact, is_set("CHANGED") ? 1e-4 : 2e-4)->UseManualTime();
  RegisterBenchmark("summed", plain)->Repetitions(2)->ReportAggregatesOnly();
  RegisterBenchmark("parallel", plain)->Threads(2);
  RegisterBenchmark(is_set("CHANGED") ? "state_new" : "state_gone", plain);
  RegisterBenchmark("state_breaks", breaks);
  RegisterBenchmark("state_mended", mended);
  RegisterBenchmark("state_unsupported", unsupported);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
