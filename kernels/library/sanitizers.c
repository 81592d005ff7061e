#include "exported.h"

/* AddressSanitizer ends a program if any library is loaded before it, in case that one replaces malloc. We don't. A
 * program that defines this function itself overrules us. It is called before the sanitizers have started. */
EXPORTED __attribute__((no_sanitize("address", "thread", "undefined"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
