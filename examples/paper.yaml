# Every setting that the two papers state: ./run --configfile examples/paper.yaml
# This takes days. Add --dry-run for an estimate of each stage.
# Their workloads, SPEC CPU 2000 and DaCapo, don't ship with perfcast. This runs config.yaml's to their ends;
# examples/suites.yaml shows how to name the papers'. What the papers leave unsaid keeps its default.
run: paper

gemm:
  shapes: { smallest: 64, largest: 4096, grid: 10, test: 1000 }
  timing: { trials: 15, min_seconds: 0.2 }
  svm: { gamma: 1.0e-6, cost: 1, weight: 5 }
  portfolio: null

cache:
  tracer: lackey # days, where `fast` gives the same accesses in minutes
  window: 1_000_000
  line_bytes: [64, 4096]
  max_instructions: null
  series: { cache_bytes: 32K }
  mixer_variants: []
  partition: null
  forecast:
    models: [uniform, marginal, lstm, wavenet, samplernn]
    # The paper gives no number of steps. Its low rates need many, and validation ends them.
    lstm:
      <<: &plain
        optimizer: adam
        weight_decay: 0
        dropout: 0
        averaging: 0
        max_gradient_norm: null
        steps: 1_000_000
        validate_every: 1000
        patience: 8
      batch: 7
      learning_rate: 1.0e-5
      unroll: 200
    wavenet:
      <<: *plain
      optimizer: sgd
      batch: 1
      learning_rate: 1.0e-3
      momentum: 0.9
      weight_decay: 1.0e-3
      largest_dilation: 512
      unroll: 2048
    samplernn:
      <<: *plain
      batch: 128
      learning_rate: 1.0e-3
      unroll: 512
      frames: [2, 4, 8]
