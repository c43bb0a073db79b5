// The decoder's host for records from a file: it finds binaries through the tables' locator, and
// only those that a frame lies in.
#pragma once

#include "decode/decoder.h"

// Zeroed, it takes build IDs. The rest needs replay_start().
struct replay {
    struct decoder_host host;
    struct tables *tables;
    struct decoder *decoder;

    struct map build_ids; // from the hash of a path to owned hexadecimal text
    char *anchor_name;    // a kernel symbol, and where it was
    uint64_t anchor_address;
    bool has_sought_kernel;
};

// Makes `replay->decoder`, with the host of `settings` filled in.
void replay_start(struct replay *replay, struct decoder_settings settings, struct tables *tables,
                  struct sink *sink);
void replay_deinit(struct replay *replay);

void replay_add_build_id(struct replay *replay, const char *path, struct bytes id);

// Call it before each sample in kernel mode.
void replay_need_kernel(struct replay *replay);
