# A longer GEMM study, which is behind docs/benchmarks.md's figure for the paper's pair:
# ./run --configfile benchmarks/gemm.yaml
# The portfolio is examples/full.yaml's, in float64. The paper's pair is timed for minutes, not that file's hours.
run: gemm-benchmark
cache: null

gemm:
  shapes: { smallest: 64, largest: 2048, grid: 7, test: 200, plane_grid: 2, plane_test: 0 }
  timing: { trials: 8, min_seconds: 0.01 }
  portfolio: { precisions: [float64], train: 1000, test: 200, trials: 5, min_seconds: 0.002, adaptive: null }
