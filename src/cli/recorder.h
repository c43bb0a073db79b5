// What the commands that make a recording have in common.
#pragma once

#include "cli/cold.h"
#include "cli/live.h"
#include "cli/output.h"
#include "cli/rotation.h"

typedef VECTOR(const char *) label_list; // each KEY=VALUE

option_parser option_label; // label_list: appends

struct recorder_settings {
    struct capture_settings capture;
    cold_paths cold;
    const char *output;
    label_list labels;
    struct rotation_settings rotation;
    struct json_choice json;
    bool is_quiet;
};

extern const struct option_group recorder_options; // into a struct recorder_settings

// What is printed afterwards. The JSON is always the summary's.
enum recorder_ending {
    RECORDER_SUMMARY,
    RECORDER_RECEIPT, // one line, which takes no reading back
};

MUST_USE struct error *recorder_run(const struct recorder_settings *settings,
                                    struct invocation *invocation, enum recorder_ending ending);

void recorder_settings_deinit(struct recorder_settings *settings);
