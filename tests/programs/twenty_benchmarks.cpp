// Ten kinds of work at two sizes. An iteration does its work 20 times, or 21 in the slowed one.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

extern const int slowed;  // linked in, so that both programs have the same code

using Numbers = std::vector<unsigned>;
static int registered;

template <class Work>
static void add(const char* name, Work work) {
  for (int size : {64, 1024}) {
    int times = registered++ == slowed ? 21 : 20;
    benchmark::RegisterBenchmark(name, [=](benchmark::State& state) {
      Numbers input(size), scratch(size);
      std::generate(input.begin(), input.end(), std::mt19937(1));
      for (auto _ : state)
        for (int time = 0; time < times; time++) {
          auto result = work(input, scratch);
          benchmark::DoNotOptimize(result);
          benchmark::ClobberMemory();
        }
    })->Arg(size);
  }
}

int main(int argc, char** argv) {
  add("sum", [](Numbers& in, Numbers&) { return std::accumulate(in.begin(), in.end(), 0ul); });
  add("copy", [](Numbers& in, Numbers& out) { return memcpy(&out[0], &in[0], 4 * in.size()); });
  add("sort", [](Numbers& in, Numbers& out) {
    out = in;
    std::sort(out.begin(), out.end());
    return out[0];
  });
  add("hash", [](Numbers& in, Numbers&) {
    unsigned long hash = 0;
    for (unsigned value : in) hash = (hash ^ value) * 0x100000001b3;
    return hash;
  });
  add("logarithm", [](Numbers& in, Numbers&) {
    double sum = 0;
    for (unsigned value : in) sum += std::log(value + 1.0);
    return sum;
  });
  add("tree", [](Numbers& in, Numbers&) {
    std::map<unsigned, int> counts;
    for (unsigned value : in) counts[value]++;
    return counts.size();
  });
  add("table", [](Numbers& in, Numbers&) {
    std::unordered_map<unsigned, int> counts;
    for (unsigned value : in) counts[value]++;
    return counts.size();
  });
  add("format", [](Numbers& in, Numbers&) {
    std::string text;
    for (unsigned value : in) text += std::to_string(value);
    return text.size();
  });
  add("chase", [](Numbers& in, Numbers&) {
    unsigned at = 0;
    for (unsigned step = 0; step < in.size(); step++) at = (in[at] + step) % in.size();
    return at;
  });
  add("filter", [](Numbers& in, Numbers& out) {
    return std::copy_if(in.begin(), in.end(), out.begin(), [](unsigned n) { return n & 1; })[-1];
  });
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
