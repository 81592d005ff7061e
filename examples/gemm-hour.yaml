# The GEMM paper's study, cut to fit in about an hour on two cores: ./run --configfile examples/gemm-hour.yaml
# It keeps the paper's sizes, 64 to 4096, and assumes 80 Gflop/s in all. It has half of the paper's training shapes and two
# thirds of its test shapes, and two trials of 0.02 s in place of 15 of 0.2 s. Two are the fewest that show the timing noise.
run: gemm-hour

gemm:
  precisions: [float64]
  shapes: { smallest: 64, largest: 4096, grid: 8, test: 650, plane_grid: 4, plane_test: 10 }
  timing: { trials: 2, min_seconds: 0.02 }
  portfolio: null

cache: null
