#include "decode/classify.h"

static enum fault_kind classify_protection_fault(const struct region *region)
{
    // Not a write, then: another thread got there first, or the kernel is tracking accesses.
    if (!(region->flags & MAPPING_WRITE))
        return FAULT_OTHER;
    if (!(region->flags & MAPPING_SHARED))
        return FAULT_COW;
    return region->object->kind == FILE_REGULAR ? FAULT_FILE_WRITE : FAULT_SHMEM;
}

enum fault_kind classify_fault(const struct fault_evidence *evidence)
{
    if (!evidence->region)
        return FAULT_OTHER;
    enum file_kind backing = evidence->region->object->kind;
    if (backing == FILE_SPECIAL)
        return FAULT_OTHER;
    if (evidence->was_present && !evidence->is_major)
        return classify_protection_fault(evidence->region);
    if (backing == FILE_REGULAR)
        return evidence->is_major ? FAULT_FILE_READ : FAULT_FILE_CACHED;
    if (backing == FILE_HUGETLB)
        return FAULT_HUGE;

    // Memory with no file behind it can only have waited for swap or for a userfaultfd.
    if (evidence->is_major)
        return evidence->has_no_swap ? FAULT_USERFAULT : FAULT_SWAP;
    if (backing == FILE_SHMEM)
        return FAULT_SHMEM;
    return evidence->is_huge ? FAULT_HUGE : FAULT_ANON;
}
