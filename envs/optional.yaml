# A machine that can't have these leaves them out of the GEMM portfolio.
channels: [conda-forge]
dependencies:
  - blis 2.0.* openmp* # the pthreads build starts its threads anew for every call
