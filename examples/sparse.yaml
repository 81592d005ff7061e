# Which format for a sparse matrix of this size and density? ./run --configfile examples/sparse.yaml
run: sparse
gemm: null
cache: null

studies:
  - name: sparse
    parameters:
      size: { low: 64, high: 2000, scale: log }
      density: { low: 0.001, high: 0.5, scale: log }
      pattern: { values: [scattered, blocks] }
    algorithms:
      csr: python examples/sparse.py csr {size} {density} {pattern}
      csc: python examples/sparse.py csc {size} {density} {pattern}
      bsr: python examples/sparse.py bsr {size} {density} {pattern}
      dense: python examples/sparse.py dense {size} {density} {pattern}
    seconds: printed
    test: 25
    trials: 1
    adaptive: { budget_seconds: 45 }
