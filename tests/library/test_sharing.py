"""The library stops sharing a product among threads where that doesn't pay, and no bit of the result changes."""

import subprocess
import sys

import pytest

from perfcast.layout import KERNELS

# Prints the share of calls that were done alone, in each half of a run. A made-up clock gives each its time.
SIMULATION = """
#include "sharing.c"
#include <stdio.h>
#include <stdlib.h>
static double seconds;
static double simulated(void) { return seconds; }
int main(int count, char **arguments) {
    for (int half = 1; half < count; half++) {
        int alone = 0;
        for (int call = 0; call < 10000; call++) {
            struct sharing *sharing = sharing_find(&(struct product){8, .m = 64, .k = 64, .n = 64}, 2);
            alone += sharing->is_alone;
            seconds += (sharing->is_alone ? 10 : atof(arguments[half])) + (call % 11 ? 0 : 500);
            sharing_record(sharing, 2, simulated);
        }
        printf("%g ", alone / 1e4);
    }
}
"""
SAME_BITS = """
import numpy as np
a, b = np.random.default_rng(0).normal(size=(2, 20, 900))  # CARMA splits the long side, and adds two sums
print(len({(a @ b.T).tobytes() for _ in range(2000)}))
"""


@pytest.mark.parametrize(("shared", "alone"), [((6, 6), (0, 0)), ((25, 6), (1, 0)), ((6, 25), (0, 1))])
def test_it_follows_whichever_way_is_faster(compiled, shared, alone):
    program = compiled(SIMULATION, f"-I{KERNELS}/library", f"-I{KERNELS}/gemm")
    printed = subprocess.run([program, *map(str, shared)], capture_output=True, text=True, check=True).stdout
    assert [*map(float, printed.split())] == pytest.approx(alone, abs=0.07)


def test_both_ways_give_the_same_bits(preloaded):
    assert preloaded(sys.executable, "-c", SAME_BITS).stdout == "1\n"
