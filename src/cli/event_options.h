#pragma once

#include "cli/options.h"

option_parser option_events; // struct event_list: appends from "cycles:u,{faults,cs}"
