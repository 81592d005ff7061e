// Three ways to sort 64-bit keys. Which is the fastest depends on their number, and on the machine.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

using Key = std::uint64_t;

// Each sorts `n` keys, and may use `scratch`, which has room for as many. None is inlined, so that the code that is
// timed alone is the very code that runs when it is chosen.

[[gnu::noinline]] inline void insertion_sort(Key *keys, Key *, std::size_t n) {
    for (std::size_t next = 1; next < n; next++) {
        Key key = keys[next];
        std::size_t place = next;
        for (; place && keys[place - 1] > key; place--) keys[place] = keys[place - 1];
        keys[place] = key;
    }
}

[[gnu::noinline]] inline void merge_sort(Key *keys, Key *scratch, std::size_t n) {
    Key *from = keys, *to = scratch;
    for (std::size_t run = 1; run < n; run *= 2, std::swap(from, to)) {
        for (std::size_t start = 0; start < n; start += 2 * run) {
            std::size_t middle = std::min(start + run, n), end = std::min(middle + run, n);
            std::size_t left = start, right = middle, out = start;
            while (left < middle && right < end) {  // with no branch on the keys
                bool is_right = from[right] < from[left];
                to[out++] = std::min(from[left], from[right]);
                right += is_right;
                left += !is_right;
            }
            for (std::size_t rest = left < middle ? left : right; out < end;) to[out++] = from[rest++];
        }
    }
    if (from != keys) std::copy_n(from, n, keys);
}

[[gnu::noinline]] inline void radix_sort(Key *keys, Key *scratch, std::size_t n) {
    for (int shift = 0; shift < 64; shift += 8, std::swap(keys, scratch)) {
        std::size_t starts[257] = {};
        for (std::size_t i = 0; i < n; i++) starts[(keys[i] >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++) starts[digit + 1] += starts[digit];
        for (std::size_t i = 0; i < n; i++) scratch[starts[keys[i] >> shift & 255]++] = keys[i];
    }
}
