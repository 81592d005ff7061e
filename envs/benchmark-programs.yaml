# The compiled programs of benchmarks/whole_programs.py, which installs them into a folder of their own.
# They never come from PATH, where a build may have another BLAS or one that is linked statically.
channels: [conda-forge]
dependencies:
  - mopac=23.2.5
  - libcholmod=5.3.1
  - libblas 3.11.0.* *openblas
  - libopenblas 0.3.34.* pthreads*
