# Long enough to publish from: ./run --configfile examples/full.yaml
# Keys here replace those of config.yaml. The paper's protocol for GEMM alone takes several hours.
run: full

gemm:
  precisions: [float64]
  shapes: { smallest: 64, largest: 4096, grid: 10, test: 1000, plane_grid: 10, plane_test: 50 }
  timing: { trials: 15, min_seconds: 0.2 }
  portfolio: { train: 1000, test: 200, trials: 5, min_seconds: 0.002, adaptive: null }

cache:
  max_instructions: 20_000_000_000
  workloads:
    - { name: gzip, group: C, input: corpus, scale: 6, command: gzip -c corpus.txt }
    - { name: bzip2, group: C, input: corpus, scale: 3, command: bzip2 -c corpus.txt }
    - { name: xz, group: C, input: corpus, command: xz -c -T1 corpus.txt }
    - { name: perl, group: C, input: corpus, scale: 2, command: perl index.pl corpus.txt }
    - { name: sqlite, group: C, input: database, command: 'sqlite3 -bail :memory: ".read load.sql"' }
    - { name: mopac, group: Fortran, input: water, command: mopac water.mop }
    - { name: packmol, group: Fortran, input: mixture, scale: 2, command: packmol -i mixture.inp }
    - name: jdeps-mixed
      group: Java mixed
      command: jdeps -J-Xmixed -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
    - name: jdeps-interpreted
      group: Java interpreted
      command: jdeps -J-Xint -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
    - name: jdeps-compiled
      group: Java compiled
      command: jdeps -J-Xcomp -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
  seeds: 5
  score_other_series: true
  mixer_variants: [rounded, all_series]
  forecast:
    mixer: { steps: 10000, validate_every: 400 }
    lstm: { steps: 30000, validate_every: 200 }
    wavenet: { steps: 30000, validate_every: 200 }
    samplernn: { steps: 30000, validate_every: 200 }
