# The default run: a quick look, in minutes. examples/full.yaml measures long enough to publish from.
# docs/config.md lists every key. Set `gemm: null` or `cache: null` to run one study alone.
run: default # results go to results/<run>/
seed: 0

gemm:
  precisions: [float64]
  shapes: { smallest: 64, largest: 1024, grid: 6, test: 100 } # 6 x 6 x 6 training shapes
  timing: { trials: 5, min_seconds: 0.015 }
  svm: { gamma: 1.0e-6, cost: 1, weight: 5 }
  # Every library, thread count and CARMA depth, on log-uniform shapes. libperfcast_gemm.so is built from these.
  portfolio:
    precisions: [float64, float32]
    smallest: 8
    largest: 2048
    test: 80
    adaptive: { budget_seconds: 35 } # for each precision

cache:
  tracer: fast # or lackey, which manages about a window a second
  window: 1_000_000
  line_bytes: [64, 4096]
  max_instructions: 2_000_000_000
  # `input` names one of the built-in inputs. Your own workloads need only name, group and command.
  workloads:
    - { name: gzip, group: C, input: corpus, command: gzip -c corpus.txt, repeat: true } # traced twice
    - { name: bzip2, group: C, input: corpus, command: bzip2 -c -3 corpus.txt }
    - { name: xz, group: C, input: corpus, command: xz -c -T1 corpus.txt }
    - { name: perl, group: C, input: corpus, command: perl index.pl corpus.txt }
    - { name: sqlite, group: C, input: database, command: 'sqlite3 -bail :memory: ".read load.sql"' }
    - { name: mopac, group: Fortran, input: water, command: mopac water.mop }
    - { name: packmol, group: Fortran, input: mixture, command: packmol -i mixture.inp }
    - name: jdeps-mixed
      group: Java mixed
      command: jdeps -J-Xmixed -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
    - name: jdeps-interpreted
      group: Java interpreted
      command: jdeps -J-Xint -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
    - name: jdeps-compiled
      group: Java compiled
      command: jdeps -J-Xcomp -J-XX:+UseSerialGC -J-Xms128m -verbose --module java.base
  series: { stream: data, line_bytes: 64, cache_bytes: 32K }
  mixer_variants: [rounded] # or all_series, or unseen to leave each program out of training in turn
  partition: { cache_bytes: 256K, allocations: 16 }
