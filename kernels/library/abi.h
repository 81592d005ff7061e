/* What the exported names have in common. Each checks its arguments as Netlib's does, converts them, and calls
 * dispatch. A call that is refused or declined goes to the program's own BLAS, exactly as it came. */
#pragma once

#include "cblas.h"
#include "dispatch.h"
#include "exported.h"

#define INLINE static inline __attribute__((always_inline))

/* Any other outcome is the position of the first bad argument in CBLAS's list. */
enum { COMPUTED = 0, DECLINED = -1 };

/* For a program without a BLAS. They call its error handler if it has one. */
void cblas_error(const char *name, int position);
void fortran_error(const char *name, int position);

INLINE bool is_layout(int code)
{
    return code == CBLAS_ROW_MAJOR || code == CBLAS_COLUMN_MAJOR;
}

INLINE bool is_transpose_code(int code)
{
    return code >= CBLAS_NO_TRANSPOSE && code <= CBLAS_CONJUGATE_TRANSPOSE;
}

INLINE bool is_too_small(ptrdiff_t leading, ptrdiff_t length)
{
    return leading < 1 || leading < length;
}

INLINE int transpose_code(const char *letter)
{
    int lower = *letter | 32;
    return lower == 'n' ? CBLAS_NO_TRANSPOSE : lower == 't' || lower == 'c' ? CBLAS_TRANSPOSE : 0;
}

/* An integer of either width is passed in a whole register or slot of the stack. */
INLINE ptrdiff_t by_value(const struct fallback *fallback, int64_t value)
{
    return fallback->integer_bytes == sizeof(int32_t) ? (int32_t)value : value;
}

INLINE ptrdiff_t by_reference(const struct fallback *fallback, const void *value)
{
    return fallback->integer_bytes == sizeof(int32_t) ? *(const int32_t *)value : *(const int64_t *)value;
}

/* Fortran passes the lengths of its two strings last. Callers in C leave them out, so we never read them. */
#define FORWARD_CBLAS(symbol, ...) ((__typeof__(symbol) *)fallback->function)(__VA_ARGS__)
#define FORWARD_FORTRAN(...) ((void (*)())fallback->function)(__VA_ARGS__, (size_t)1, (size_t)1)

/* Defines `symbol`. The last three arguments are code, which may use `fallback` and `outcome`. */
#define ENTRY(symbol, bytes, parameters, forward, call, on_error)                            \
    EXPORTED void symbol parameters                                                          \
    {                                                                                        \
        static struct entry entry = {#symbol, bytes, NULL};                                  \
        const struct fallback *fallback = fallback_of(&entry, __builtin_return_address(0));  \
        int outcome = fallback->integer_bytes ? call : DECLINED;                             \
        if (outcome != COMPUTED && fallback->function) {                                     \
            is_falling_back = outcome == DECLINED; /* an error's handler may never return */ \
            forward;                                                                         \
            is_falling_back = false;                                                         \
        } else if (outcome != COMPUTED) {                                                    \
            on_error;                                                                        \
        }                                                                                    \
    }

/* `NAMES(prefix, suffix, bytes of an integer)`. Plain names are used with both widths. */
#define EACH_NAMING(NAMES)                     \
    NAMES(, , 0)                               \
    NAMES(scipy_, , 4)    /* SciPy's wheels */ \
    NAMES(scipy_, 64_, 8) /* NumPy's */        \
    NAMES(, 64_, 8)       /* and those before 2.0 */
