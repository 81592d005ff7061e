# Long enough to publish from: ./run --configfile examples/full.yaml
# Keys here replace those of config.yaml. The paper's protocol for GEMM alone takes several hours.
run: full

gemm:
  precisions: [float64]
  shapes: { smallest: 64, largest: 4096, grid: 10, test: 1000, plane_grid: 10, plane_test: 50 }
  timing: { trials: 15, min_seconds: 0.2 }
  portfolio: { train: 1000, test: 200, trials: 5, min_seconds: 0.002, adaptive: null }

cache:
  # Every program runs for longer than this, so all the series have 10,000 windows.
  max_instructions: 10_000_000_000
  # xtb, mf6, ccx, antlr4 and saxon are installed when they are first traced, if PATH lacks them.
  workloads:
    - { name: gzip, group: C, input: corpus, scale: 6, command: gzip -c corpus.txt }
    - { name: bzip2, group: C, input: corpus, scale: 3, command: bzip2 -c corpus.txt }
    - { name: xz, group: C, input: corpus, command: xz -c -T1 corpus.txt }
    - { name: perl, group: C, input: corpus, scale: 2, command: perl index.pl corpus.txt }
    - { name: sqlite, group: C, input: database, scale: 2, command: 'sqlite3 -bail :memory: ".read load.sql"' }

    - { name: mopac, group: Fortran, input: water, command: mopac water.mop }
    - { name: packmol, group: Fortran, input: mixture, scale: 2, command: packmol -i mixture.inp }
    - { name: xtb, group: Fortran, input: peptide, command: xtb peptide.xyz --gfnff --alpb water --omd -I dynamics.inp }
    - { name: modflow, group: Fortran, input: aquifer, scale: 3, command: mf6 }
    - { name: calculix, group: Fortran, input: beam, command: ccx beam }

    # Every JVM reads JAVA_TOOL_OPTIONS, whatever launches it.
    - name: jdeps-mixed
      group: Java mixed
      env: &mixed { JAVA_TOOL_OPTIONS: -Xmixed -XX:+UseSerialGC -Xms128m }
      command: jdeps -verbose --add-modules java.base,java.desktop
    - { name: javac-mixed, group: Java mixed, env: *mixed, input: classes, scale: 2, command: javac -d classes @sources.txt }
    - { name: javadoc-mixed, group: Java mixed, env: *mixed, input: classes, scale: 2, command: javadoc -quiet -d pages @sources.txt }
    - { name: antlr-mixed, group: Java mixed, env: *mixed, input: grammar, scale: 2, command: antlr4 -visitor Commands.g4 }
    - { name: saxon-mixed, group: Java mixed, env: *mixed, input: orders, scale: 2, command: saxon -s:shop.xml -xsl:sales.xsl }

    - name: jdeps-interpreted
      group: Java interpreted
      env: &interpreted { JAVA_TOOL_OPTIONS: -Xint -XX:+UseSerialGC -Xms128m }
      command: jdeps -verbose --add-modules java.base,java.desktop
    - { name: javac-interpreted, group: Java interpreted, env: *interpreted, input: classes, scale: 2, command: javac -d classes @sources.txt }
    - { name: javadoc-interpreted, group: Java interpreted, env: *interpreted, input: classes, scale: 2, command: javadoc -quiet -d pages @sources.txt }
    - { name: antlr-interpreted, group: Java interpreted, env: *interpreted, input: grammar, scale: 2, command: antlr4 -visitor Commands.g4 }
    - { name: saxon-interpreted, group: Java interpreted, env: *interpreted, input: orders, scale: 2, command: saxon -s:shop.xml -xsl:sales.xsl }

    # With HotSpot's optimising compiler as well, these traces would show little else than that compiler.
    - name: jdeps-compiled
      group: Java compiled
      env: &compiled { JAVA_TOOL_OPTIONS: -Xcomp -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms128m }
      command: jdeps -verbose --add-modules java.base,java.desktop
    - { name: javac-compiled, group: Java compiled, env: *compiled, input: classes, scale: 2, command: javac -d classes @sources.txt }
    - { name: javadoc-compiled, group: Java compiled, env: *compiled, input: classes, scale: 2, command: javadoc -quiet -d pages @sources.txt }
    - { name: antlr-compiled, group: Java compiled, env: *compiled, input: grammar, scale: 2, command: antlr4 -visitor Commands.g4 }
    - { name: saxon-compiled, group: Java compiled, env: *compiled, input: orders, scale: 2, command: saxon -s:shop.xml -xsl:sales.xsl }
  seeds: 5
  score_other_series: true
  mixer_variants: [rounded]
