sources += files(
  'checkup.c',
  'child.c',
  'event_names.c',
  'event_terms.c',
  'events.c',
  'generic_events.c',
  'event_open.c', 'features.c',
  'opened.c',
  'perf_open.c',
  'proc.c',
  'ring.c',
  'target.c',
)
