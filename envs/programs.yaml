# Outside programs. They come from PATH, and one that isn't there is installed as it is pinned here.
# With `snakemake --sdm conda` this is every rule's environment.
channels: [conda-forge]
dependencies:
  - gcc=14.3.0
  - gxx=14.3.0
  - gfortran=14.3.0
  - valgrind=3.27.1
  - strace=7.2
  - openjdk=17.0.18
  # The default workloads.
  - gzip=1.14
  - bzip2=1.0.8
  - xz=5.8.3
  - perl=5.32.1
  - sqlite=3.53.4
  - mopac=23.2.5
  - packmol=21.2.1
