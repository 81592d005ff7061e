// The library's one function. `perfcast export` writes pick.h.
#pragma once

#include "pick.h"
#include "sorts.hpp"

inline void sort(Key *keys, Key *scratch, std::size_t n) {
    switch (pick_choose(n)) {
    case PICK_INSERTION: return insertion_sort(keys, scratch, n);
    case PICK_MERGE: return merge_sort(keys, scratch, n);
    case PICK_RADIX: return radix_sort(keys, scratch, n);
    }
}
