# Your own copies of SPEC CPU and DaCapo, and other JVMs. Change the paths, then:
#   ./run --configfile examples/suites.yaml
run: suites
gemm: null

cache:
  max_instructions: null
  workloads:
    # SPEC: build without -march=native, have its tools set up a run folder, and name the program itself.
    - name: 164.gzip
      group: C
      cwd: spec/benchspec/CINT2000/164.gzip/run/00000002
      command: ./gzip_base input.source 60
    - name: 171.swim
      group: Fortran
      cwd: spec/benchspec/CFP2000/171.swim/run/00000002
      command: ./swim_base
      stdin: spec/benchspec/CFP2000/171.swim/run/00000002/swim.in

    # DaCapo, on any JVM. Groups with Java or JVM in their label are drawn together.
    - name: fop-hotspot
      group: Java HotSpot
      command: java -XX:+UseSerialGC -jar dacapo.jar fop
    - name: fop-openj9
      group: Java OpenJ9
      command: openj9/bin/java -jar dacapo.jar fop
    - name: fop-jikes
      group: Java Jikes RVM
      command: jikesrvm/rvm -jar dacapo.jar fop # a 64-bit build; its launch script is followed
