"""The library shares a small product among threads only where that pays."""

import subprocess

import pytest

from perfcast.layout import KERNELS

# Prints the share of calls that were done alone, in each half of a run. A made-up clock gives each call its time: 10
# alone, and shared, what the arguments after the size say. One call in eleven is held up.
SIMULATION = """
#include "sharing.c"
#include <stdio.h>
#include <stdlib.h>
static double seconds;
static double simulated(void) { return seconds; }
int main(int count, char **arguments) {
    int size = atoi(arguments[1]);
    for (int half = 2; half < count; half++) {
        int alone = 0;
        for (int call = 0; call < 10000; call++) {
            struct sharing *sharing = sharing_find(&(struct product){8, .m = size, .k = size, .n = size}, 2);
            alone += sharing->is_alone;
            seconds += (sharing->is_alone ? 10 : atof(arguments[half])) + (call % 11 ? 0 : 500);
            sharing_record(sharing, 2, simulated);
        }
        printf("%g ", alone / 1e4);
    }
}
"""


@pytest.fixture(scope="module")
def shares_alone(compiled):
    program = compiled(SIMULATION, f"-I{KERNELS}/library", f"-I{KERNELS}/gemm")
    return lambda *arguments: [*map(float, subprocess.check_output([program, *map(str, arguments)]).split())]


@pytest.mark.parametrize("size", [64, 128])
@pytest.mark.parametrize(("shared", "alone"), [((6, 6), (0, 0)), ((25, 6), (1, 0)), ((6, 25), (0, 1))])
def test_it_follows_whichever_way_is_clearly_faster(shares_alone, size, shared, alone):
    assert shares_alone(size, *shared) == pytest.approx(alone, abs=0.07)


@pytest.mark.parametrize(("size", "alone"), [(64, 1), (128, 0)])
def test_without_a_clear_difference_the_size_decides(shares_alone, size, alone):
    assert shares_alone(size, 9.5, 10.5) == pytest.approx([alone, alone], abs=0.07)
