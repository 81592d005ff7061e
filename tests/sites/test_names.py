"""Functions' names, as Valgrind gives them and as a profile has them."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

from made_up_counts import random_image, run
from perfcast.errors import PerfcastError
from perfcast.sites.counts import Site
from perfcast.sites.names import readable, with_readable_names
from perfcast.toolchain.programs import find, find_valgrind

CPP = """
#include <stdexcept>
#include <string>
namespace grid { static __attribute__((noinline)) int scale(int *a, int by) { return *a * by; } }
__attribute__((noinline)) std::string name(int x) { if (x) throw std::runtime_error("x"); return "y"; }
int main(int count, char **) { try { name(grid::scale(&count, 3)); } catch (...) {} }
"""
RUST = """
struct Grid<T>(Vec<T>);
trait Cells { fn cells(&self) -> usize; }
impl<T> Cells for Grid<T> { #[inline(never)] fn cells(&self) -> usize { std::hint::black_box(&self.0).len() } }
fn main() { println!("{}", Grid(vec![1.0; 9]).cells()); }
"""
FORTRAN = """
module grid
contains
  subroutine relax()
    call inner()
  contains
    subroutine inner()
    end subroutine
  end subroutine
end module
subroutine old_style()
end
use grid
call relax()
call old_style()
end
"""


@pytest.mark.parametrize(
    ("symbol", "is_fortran", "expected"),
    [
        ("has_cpu_feature.part.0.constprop.0", False, "has_cpu_feature"),
        ("main.cold", False, "main"),
        ("walk.llvm.1551901135", False, "walk"),
        ("f[abi:cxx11](int) [clone .constprop.0] [clone .isra.0]", False, "f(int)"),
        ("memcpy@@GLIBC_2.14", False, "memcpy"),
        ("__exp_finite@GLIBC_2.15", False, "__exp_finite"),
        ("__grid.impl_MOD_relax_.isra.0", True, "grid::impl::relax_"),
        ("__grid_MOD_relax", False, "grid::relax"),
        ("old_style_._omp_fn.0", True, "old_style"),
        ("size__", True, "size_"),
        ("MAIN__", True, "(main program)"),
        *((name, False, name) for name in ("size_", "main.init.0", "A::operator[](int)", "0x401200", "(below main)")),
    ],
)
def test_a_symbol(symbol, is_fortran, expected):
    assert readable(symbol, is_fortran) == expected


@pytest.mark.parametrize(
    ("compiler", "file", "source", "expected"),
    [
        ("g++ -O2", "a.cpp", CPP, {"grid::scale(int*, int)", "name(int)", "main"}),
        ("rustc -O", "a.rs", RUST, {"a::main"}),
        ("gfortran -O0", "a.f90", FORTRAN, {"grid::relax", "inner", "old_style", "(main program)", "main"}),
    ],
    ids=["C++", "Rust", "Fortran"],
)
def test_a_real_program(tmp_path, compiler, file, source, expected):
    name, flag = compiler.split()
    try:
        path = shutil.which(name) or find(name)
    except PerfcastError:
        pytest.skip(f"{name} is not installed")
    (tmp_path / file).write_text(source)
    subprocess.run([path, flag, "-g", file, "-o", "a"], cwd=tmp_path, check=True)
    cachegrind = [find_valgrind(), "--tool=cachegrind", "--cachegrind-out-file=out", "./a"]
    subprocess.run(cachegrind, cwd=tmp_path, check=True, capture_output=True)
    sites = {}
    for key, value in re.findall(r"(?m)^(fl|fn)=(.*)", (tmp_path / "out").read_text()):
        if key == "fl":
            source_file = value
        else:
            sites[Site("a", value, source_file, 1)] = None
    names = {name for _, name in with_readable_names(run(random_image([*sites]))).processes[0].functions}
    assert expected <= names
    assert not [name for name in names if re.search(r"::h[0-9a-f]{16}|\$LT\$|_MOD_|\[clone|@|\.(cold|\d+)$", name)]


def _added(keys, counts):
    totals = Counter()
    for key, row in zip(keys, counts, strict=True):
        totals[key] = totals[key] + row
    return totals


def test_what_gets_one_name_is_added_up():
    renamed = {
        Site("/bin/p", "f.cold", "a.c", 1): "f",
        Site("/bin/p", "f", "a.c", 2): "f",
        Site("/bin/p", "f", "a.c", 1): "f",
        Site("/bin/p", "f.part.0", "a.c", 1): "f",
        Site("/lib/libz.so.1", "f.cold", "a.c", 1): "f",
        Site("/bin/p", "step_", "b.F90", 3): "step",
        Site("/bin/p", "step_", "sizes.inc", 1): "step",
        Site("/lib/libz.so.1", "step_", "c.c", 1): "step_",
        Site("/lib/libz.so.1", "", "", 0): "[code in libz.so.1]",
        Site("[code at 0x1c000000]", "", "", 0): "[code at 0x1c000000]",
        Site("", "", "", 0): "[unknown code]",
    }
    before = random_image([*renamed])
    [after] = with_readable_names(run(random_image([*renamed]))).processes
    sites = [site._replace(function=name) for site, name in renamed.items()]
    functions = [*{site[:2]: (site.object, name) for site, name in renamed.items()}.values()]
    for keys, merged, arrays in (
        (sites, after.sites, ("accesses", "misses")),
        (functions, after.functions, ("timeline", "curves")),
    ):
        for array in arrays:
            expected = _added(keys, getattr(before, array))
            assert merged == [*expected]
            assert np.array_equal(getattr(after, array), [*expected.values()])


def test_a_saved_trace_without_addresses_gets_no_name():
    [after] = with_readable_names(run(random_image([Site("t.hex", "", "", 0)]), format="hex")).processes
    assert after.functions == [("t.hex", "")]
