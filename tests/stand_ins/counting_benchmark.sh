#!/bin/sh
# Stands for a Google Benchmark 1.8 program, which takes a count. It reads only the variables.
# An iteration takes $NS, and $LONG_NS in a run of over 10 ms. Each length goes to the file $LOG.
[ "$BENCHMARK_LIST_TESTS" = true ] && exec printf 'step\nvector\n'
echo "$BENCHMARK_FILTER $BENCHMARK_MIN_TIME" >> "$LOG"
case $BENCHMARK_MIN_TIME in *x) count=${BENCHMARK_MIN_TIME%x} ;; 0.02s) count=20000 ;; *) count=500 ;; esac
[ "$count" -gt 10000 ] && NS=${LONG_NS:-$NS}
row="\"name\": \"step\", \"iterations\": $count, \"real_time\": $NS, \"cpu_time\": $NS"
[ "$BENCHMARK_FILTER" = '^vector$' ] && row='"name": "vector", "skipped": true, "skip_message": "no AVX"'
echo "{\"benchmarks\": [{$row}]}" > "$BENCHMARK_OUT"
