// How often events are sampled, and which one is when the user names none.
#pragma once

#include "capture/settings.h"

// Adds cycles to `events`, or cpu-clock where no PMU counts cycles, and says which.
MUST_USE struct error *sampling_add_default(struct event_list *events, bool *has_cycles);

// The most samples a second that the kernel allows.
uint64_t sampling_frequency_limit(void);

// Sets the event's rate, modes and the fields of its samples.
void sampling_apply(const struct sampling_settings *settings, struct event_spec *event);
