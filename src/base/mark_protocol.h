// How a mark gets from libpfprof to a recorder: the program briefly maps a memfd that is named for
// it, and the kernel reports the mapping, in order with all else.
#pragma once

#define MARK_VARIABLE "PFPROF_MARKS" // in the environment, it asks for marks
#define MARK_PREFIX "pfprof-mark:"   // the memfd's name is this, then the mark's
