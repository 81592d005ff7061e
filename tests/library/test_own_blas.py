"""Calls that the library can't improve on go to the BLAS that they would have reached without it."""

import re
from pathlib import Path

import pytest

from perfcast.gemm.libraries import library_path

WIDE = "-DINTEGER=long"
# Prints [1 2] [3 4]' through dgemm_, cblas_dgemm and cblas_sgemm, and [1 2] [1 2]' through cblas_dsyrk.
CALLS = """
void calls(integer ldc) {
    integer one = 1, two = 2;
    double a[] = {1, 2}, b[] = {3, 4}, c[3] = {0}, alpha = 1, beta = 0;
    float x[] = {1, 2}, y[] = {3, 4}, z = 0;
    dgemm_("N", "N", &one, &one, &two, &alpha, a, &one, b, &two, &beta, c, &ldc);
    cblas_dgemm(BY_COLUMNS, PLAIN, PLAIN, 1, 1, 2, 1, a, 1, b, 2, 0, c + 1, ldc);
    cblas_sgemm(BY_COLUMNS, PLAIN, PLAIN, 1, 1, 2, 1, x, 1, y, 2, 0, &z, ldc);
    cblas_dsyrk(BY_COLUMNS, UPPER, PLAIN, 1, 2, 1, a, 1, 0, c + 2, ldc);
    printf("%g %g %g %g\\n", c[0], c[1], z, c[2]);
}
"""
GOOD_THEN_BAD = "int main() { calls(1), calls(0); }"
PLUGINS = """int main(int count, char **paths) {
    for (int round = 0; round < 2; round++)
        for (int i = 1; i < count; i++) {
            void (*calls)(int) = dlsym(dlopen(paths[i], RTLD_NOW | RTLD_LOCAL), "calls");
            calls(!round);
        }
}"""
RIGHT, MARKED = "11 11 11 5\n", "-7 -7 -7 -7\n"


@pytest.fixture(scope="module")
def mock_blas(compiled):
    source = Path(__file__).with_name("mock_blas.c").read_text()
    return lambda *flags, mark=-7: Path(compiled(source, "-shared", "-fPIC", f"-DMARK={mark}", *flags))


@pytest.fixture(scope="module", params=["linked", "loaded by a plugin"])
def calling(request, program):
    """The command that makes good calls and then bad ones, with this BLAS."""
    if request.param == "linked":
        return lambda blas: [program(CALLS + GOOD_THEN_BAD, blas)]
    return lambda blas: [program(PLUGINS), program(CALLS, "-shared", blas)]


def test_it_gets_the_calls_with_bad_arguments(preloaded, unaided, calling, mock_blas):
    command = calling(mock_blas())
    assert unaided(*command).stdout == MARKED * 2
    done = preloaded(*command)
    assert (done.stdout, done.stderr) == (RIGHT + MARKED, "")


def test_each_plugin_keeps_its_own(preloaded, unaided, program, mock_blas):
    plugins = program(CALLS, "-shared", mock_blas()), program(CALLS, "-shared", WIDE, mock_blas(WIDE, mark=-8))
    command, other = (program(PLUGINS.replace("(int) =", "(long) =")), *plugins), MARKED.replace("7", "8")
    assert unaided(*command).stdout == (MARKED + other) * 2
    assert preloaded(*command).stdout == RIGHT * 2 + MARKED + other


def test_a_plugin_in_the_place_of_a_closed_one_has_its_own(preloaded, program, mock_blas):
    source = """int main(int count, char **paths) {
        for (int i = 1; i < count; i++) {
            void *plugin = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
            ((void (*)(long))dlsym(plugin, "calls"))(0);
            dlclose(plugin);
        }
    }"""
    plugins = program(CALLS, "-shared", mock_blas()), program(CALLS, "-shared", WIDE, mock_blas(WIDE, mark=-8))
    assert preloaded(program(source), *plugins * 2).stdout == (MARKED + MARKED.replace("7", "8")) * 2


def test_it_gets_the_products_on_which_its_kind_was_faster(python, build):
    """The two kernels cut a long k differently, so the bits tell which one ran."""
    script = """
import hashlib, numpy as np
a = np.random.default_rng(0).normal(size=(40, 3000))
print(*(hashlib.sha1(a[:size] @ a[:size].T.copy()).hexdigest() for size in (10, 40)))
"""
    choosing = build(tree="tiled-t1", beside={"openblas": [0, 20.5, "fallback", "tiled-t1"], "mkl": "fallback"})
    theirs, ours = python(script, library="").stdout.split(), python(script, PERFCAST_GEMM_ALGORITHM="tiled-t1")
    assert not set(theirs) & set(ours.stdout.split())
    done = python(script, library=choosing)
    assert (done.stdout.split(), done.stderr) == ([theirs[0], ours.stdout.split()[1]], "")


def test_it_gets_every_call_if_its_integers_may_have_any_width(preloaded, calling, mock_blas):
    assert preloaded(*calling(mock_blas("-DONLY_PRODUCTS"))).stdout == MARKED * 2


@pytest.fixture(
    scope="module",
    params=[
        ({"cpu_fields": {"model name": 'an "other" CPU'}}, "another CPU", MARKED),
        ({"precisions": ["float32"]}, "float64", "-7 -7 11 -7\n"),
    ],
    ids=["another CPU", "one precision"],
)
def untuned(request, build):
    changes, reason, printed = request.param
    return build(**changes), reason, printed


def test_it_gets_the_calls_that_the_library_is_not_tuned_for(preloaded, calling, mock_blas, untuned):
    library, reason, printed = untuned
    done = preloaded(*calling(mock_blas()), library=library)
    assert done.stdout == printed + MARKED
    assert re.fullmatch(f".*not tuned.*{reason}.*\n", done.stderr)


def test_without_one_an_untuned_library_is_still_right(preloaded, program, untuned):
    library, reason, _ = untuned
    done = preloaded(program("int main() { many(0), every_algorithm(); }"), library=library)
    assert re.fullmatch(f".*not tuned.*{reason}.*\n", done.stderr)


def test_without_one_errors_go_to_the_programs_handlers_or_to_stderr(preloaded, program):
    done = preloaded(program(CALLS + GOOD_THEN_BAD))
    assert done.stdout == RIGHT + "0 0 0 0\n"
    complaints = [("13", "DGEMM"), ("14", "cblas_dgemm"), ("14", "cblas_sgemm"), ("11", "cblas_dsyrk")]
    assert re.findall(r"parameter (\d+) of (\w+)", done.stderr) == complaints
    handlers = """
    void xerbla_(char *name, int *position) { printf("%d %.5s,", *position, name); }
    void cblas_xerbla(int position, char *name) { printf("%d %s,", position, name); }"""
    done = preloaded(program(CALLS + handlers + GOOD_THEN_BAD, "-rdynamic"))
    assert done.stdout == RIGHT + "".join(f"{position} {name}," for position, name in complaints) + "0 0 0 0\n"
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        ('scipy_dgemm_("N", "N", &one, &one, &zero, &alpha, a, &one, b, &zero, &beta, &c, &one)', "0"),
        ('scipy_dgemm_("R", "N", &one, &one, &two, &alpha, a, &one, b, &two, &beta, &c, &one)', "11"),
        ("scipy_cblas_dgemm(BY_COLUMNS, 114, PLAIN, 1, 1, 2, 1, a, 1, b, 2, 0, &c, 1)", "11"),
    ],
    ids=["k and ldb of 0", "R", "114"],
)
def test_what_openblas_accepts_still_works(preloaded, unaided, program, call, answer):
    source = f"""typeof(dgemm_) scipy_dgemm_; typeof(cblas_dgemm) scipy_cblas_dgemm;
    int main() {{
        int zero = 0, one = 1, two = 2;
        double a[] = {{1, 2}}, b[] = {{3, 4}}, c = 99, alpha = 1, beta = 0;
        {call}, printf("%g", c);
    }}"""
    lenient = program(source, library_path("openblas"))
    assert preloaded(lenient).stdout == unaided(lenient).stdout == answer


WIDE_CALLS = """int main() {
    long one = 1, two = 2, lda = (1L << 32) + 1;
    float *a = mmap(0, 4 * (lda + 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    float b[] = {3, 4}, c[2], alpha = 1, beta = 0;
    if (a == MAP_FAILED) return 0;
    a[0] = 1, a[lda] = 2;
    sgemm_("N", "N", &one, &one, &two, &alpha, a, &lda, b, &two, &beta, c, &one);
    cblas_sgemm(BY_COLUMNS, PLAIN, PLAIN, 1, 1, 2, 1, a, lda, b, 2, 0, c + 1, 1);
    printf("%g %g", c[0], c[1]);
}"""


@pytest.mark.parametrize("blas", ["mock", "mkl"])
def test_64_bit_integers_under_plain_names(preloaded, unaided, program, mock_blas, tmp_path, blas):
    if blas == "mock":
        linked = [mock_blas(WIDE)]
    elif mkl := library_path("mkl"):
        linked = [min(mkl.parent.glob(f"libmkl_{part}.so*")) for part in ("intel_ilp64", "sequential", "core")]
    else:
        pytest.skip("MKL is not installed")
    wide = program(WIDE_CALLS, WIDE, *linked)
    if not (alone := unaided(wide).stdout):
        pytest.skip("can't reserve 16 GiB of addresses")
    assert alone == ("-7 -7" if blas == "mock" else "11 11")
    assert preloaded(wide, PERFCAST_GEMM_LOG=str(tmp_path / "calls.csv")).stdout == "11 11"
    assert "float32,1,2,1," in (tmp_path / "calls.csv").read_text()
