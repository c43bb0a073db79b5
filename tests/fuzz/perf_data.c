// perf.data, in the forms for a file and for a pipe. It has no checksums to get past.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    show_file((struct bytes){data, size});
    return 0;
}
