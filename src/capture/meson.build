sources += files(
  'capture.c',
  'counting.c',
  'host.c',
  'merge.c',
  'placement.c',
  'sampling.c',
  'plan.c',
  'queue.c',
  'readers.c',
  'supervisor.c',
)
