sources += files(
  'capture.c',
  'host.c',
  'merge.c',
  'placement.c',
  'sampling.c',
  'plan.c',
  'queue.c',
  'readers.c',
  'supervisor.c',
)
