sources += files(
  'checkup.c',
  'child.c',
  'features.c',
  'opened.c',
  'perf_open.c',
  'proc.c',
  'ring.c',
  'target.c',
)
