/* Vectors of the widest kind that the compiler's flags allow. ELEMENT_BYTES, 8 or 4, chooses the precision.
 *
 * Lanes beyond a matrix's edge hold quiet NaNs. Zeros would raise "invalid" against an infinity, and NaNs raise nothing.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if ELEMENT_BYTES == 8
typedef double real;
typedef int64_t lane_number;
#define BY_PRECISION(for_double, for_float) for_double
#else
typedef float real;
typedef int32_t lane_number;
#define BY_PRECISION(for_double, for_float) for_float
#endif

#if defined __AVX512F__
#include <immintrin.h>
enum { VECTOR_BYTES = 64, REGISTERS = 32 };
#elif defined __AVX2__
#include <immintrin.h>
enum { VECTOR_BYTES = 32, REGISTERS = 16 };
#elif defined __aarch64__
#include <arm_neon.h>
enum { VECTOR_BYTES = 16, REGISTERS = 32 };
#else
enum { VECTOR_BYTES = 16, REGISTERS = 16 };
#endif

enum { LANES = VECTOR_BYTES / ELEMENT_BYTES };
typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_number lane_numbers __attribute__((vector_size(VECTOR_BYTES)));
typedef real unaligned_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

INLINE vector load(const real *from)
{
    return *(const unaligned_vector *)from;
}

INLINE void store(real *to, vector values)
{
    *(unaligned_vector *)to = values;
}

INLINE vector broadcast(real value)
{
    return value - (vector){0};
}

INLINE lane_numbers count_lanes(void)
{
    static const lane_number NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lane_numbers numbers;
    memcpy(&numbers, NUMBERS, sizeof numbers);
    return numbers;
}

/* x * y + z, with one rounding where the CPU has that. The compiler is told to fuse nothing itself. */
INLINE vector multiply_add(vector x, vector y, vector z)
{
#if defined __AVX512F__
    return BY_PRECISION(_mm512_fmadd_pd, _mm512_fmadd_ps)(x, y, z);
#elif defined __AVX2__
    return BY_PRECISION(_mm256_fmadd_pd, _mm256_fmadd_ps)(x, y, z);
#elif defined __aarch64__
    return BY_PRECISION(vfmaq_f64, vfmaq_f32)(z, x, y);
#else
    return x * y + z;
#endif
}

/* Reads lanes `first` to `end` - 1, and no memory of the others. */
INLINE vector load_lanes(const real *from, int first, int end)
{
    vector absent = broadcast(__builtin_nan(""));
#if defined __AVX512F__
    return BY_PRECISION(_mm512_mask_loadu_pd, _mm512_mask_loadu_ps)(absent, (1 << end) - (1 << first), from);
#elif defined __AVX2__
    lane_numbers wanted = (count_lanes() >= first) & (count_lanes() < end);
    vector values = BY_PRECISION(_mm256_maskload_pd, _mm256_maskload_ps)(from, (__m256i)wanted);
    return (vector)((lane_numbers)values | (~wanted & (lane_numbers)absent));
#else
    if (end - first == LANES)
        return load(from);
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        if (lane >= first && lane < end)
            absent[lane] = from[lane];
    return absent;
#endif
}

INLINE void store_lanes(real *to, int first, int end, vector values)
{
#if defined __AVX512F__
    BY_PRECISION(_mm512_mask_storeu_pd, _mm512_mask_storeu_ps)(to, (1 << end) - (1 << first), values);
#else
    /* AVX2 has masked stores too, but on AMD's CPUs they are slower than this. */
    if (end - first == LANES) {
        store(to, values);
        return;
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        if (lane >= first && lane < end)
            to[lane] = values[lane];
#endif
}

/* Lanes from LANES on are those of `second`. */
INLINE vector shuffle(vector first, vector second, lane_numbers lanes)
{
#ifdef __clang__
    vector chosen;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        chosen[lane] = (lanes[lane] < LANES ? first : second)[lanes[lane] % LANES];
    return chosen;
#else
    return __builtin_shuffle(first, second, lanes);
#endif
}

/* Swaps the two off-diagonal quarters of every block of 2 by 2 elements, then of 4 by 4, and so on. */
INLINE void transpose(vector square[LANES])
{
    UNROLLED for (int level = 0; level < __builtin_ctz(LANES); level++) {
        int half = 1 << level;
        lane_numbers lanes = count_lanes(), is_right = (lanes & half) != 0;
        lane_numbers upper = lanes + (is_right & (LANES - half)), lower = upper + half;
        UNROLLED for (int row = 0; row < LANES; row++) {
            if (row & half)
                continue;
            vector first = square[row], second = square[row + half];
            square[row] = shuffle(first, second, upper);
            square[row + half] = shuffle(first, second, lower);
        }
    }
}
