# Which QR factorisation for which tall matrix? ./run --configfile examples/qr.yaml
run: qr
gemm: null
cache: null

studies:
  - name: qr
    parameters:
      rows: { low: 500, high: 50_000, scale: log }
      columns: { low: 2, high: 128, scale: log }
    algorithms:
      lapack: python examples/qr.py lapack {rows} {columns}
      tsqr: python examples/qr.py tsqr {rows} {columns}
    seconds: printed # each command prints its own time, which leaves out Python's start-up
    test: 30
    trials: 2
    adaptive: { budget_seconds: 30 }
