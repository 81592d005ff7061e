# Further workloads, which examples/full.yaml uses. Each is installed when a workload's command starts with it and PATH
# lacks it. perfcast/toolchain/extras.py says which command needs which package.
channels: [conda-forge]
dependencies:
  - xtb=6.7.1
  - modflow6=6.8.1
  - calculix=2.23
  - antlr=4.13.2
  - saxon-he=12.5
