#include "model/fault_kind.h"

const struct fault_kind_info fault_kinds[FAULT_KIND_COUNT] = {
    [FAULT_OTHER] = {"other", "other"},
    [FAULT_ANON] = {"anon", "first touch"},
    [FAULT_HUGE] = {"huge", "huge page"},
    [FAULT_COW] = {"cow", "copy on write"},
    [FAULT_FILE_CACHED] = {"file-cached", "mapped from cache"},
    [FAULT_FILE_READ] = {"file-read", "read from disk"},
    [FAULT_FILE_WRITE] = {"file-write", "file page dirtied"},
    [FAULT_SHMEM] = {"shmem", "shared memory"},
    [FAULT_SWAP] = {"swap", "swapped in"},
    [FAULT_USERFAULT] = {"userfault", "userfaultfd"},
    [FAULT_NUMA] = {"numa", "NUMA balancing"},
    [FAULT_POPULATE] = {"populate", "populated"},
    [FAULT_FAILED] = {"failed", "failed"},
};
