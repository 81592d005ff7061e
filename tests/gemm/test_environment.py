"""A timing depends on no inherited variable but those that its shard records."""

import psutil

from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import forced_kernels

UNRECORDED = {
    "MKL_DYNAMIC": "FALSE",
    "MKL_NUM_STRIPES": "2",
    "OPENBLAS_BLOCK_FACTOR": "50",
    "OPENBLAS_L2_SIZE": "128",
    "OPENBLAS_THREAD_TIMEOUT": "30",
    "BLIS_JC_NT": "2",
    "OMP_NUM_THREADS": "1",
    "MALLOC_TOP_PAD_": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "LD_PRELOAD": "libm.so.6",
    "A_VARIABLE_OF_A_LATER_VERSION": "1",
}


def environment_of_bench():
    with Bench(["openblas"]) as bench:
        return psutil.Process(bench._process.pid).environ()


def test_unrecorded_variables_never_reach_the_benchmark(monkeypatch):
    before = environment_of_bench()
    for name, value in UNRECORDED.items():
        monkeypatch.setenv(name, value)
    assert environment_of_bench() == before


def test_the_kernel_variables_that_reach_it_are_those_that_are_recorded(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "")
    before = environment_of_bench()
    assert "OPENBLAS_CORETYPE" not in before
    assert forced_kernels(["openblas"]) == {}
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")  # for a library that is not loaded
    assert environment_of_bench() == before | {"OPENBLAS_CORETYPE": "Nehalem"}
    assert forced_kernels(["openblas"]) == {"openblas": "OPENBLAS_CORETYPE=Nehalem"}
