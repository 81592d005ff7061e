# The GEMM paper's shapes, timed in about an hour on two cores: ./run --configfile examples/gemm-hour.yaml
# That assumes 80 Gflop/s in all, at which one product of every shape takes 8 minutes. Each algorithm needs one product
# for its check, and two for each trial.
#
# Kept: sizes 64 to 4096, the 10 x 10 x 10 grid, and 1000 test shapes.
# Cut: 15 trials of 0.2 s to one of 0.02 s, and Figure 7's planes to 26 shapes each.
#
# One trial can't show the timing noise, or confirm the largest gap. Each further trial adds 32 minutes. To fit two
# trials in the hour, set `grid: 8` and `test: 650`.
run: gemm-hour

gemm:
  precisions: [float64]
  shapes: { smallest: 64, largest: 4096, grid: 10, test: 1000, plane_grid: 4, plane_test: 10 }
  timing: { trials: 1, min_seconds: 0.02 }
  portfolio: null

cache: null
