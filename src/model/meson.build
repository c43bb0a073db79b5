sources += files(
  'fault_kind.c',
  'lines.c',
  'objects.c',
  'origin.c',
  'space.c',
  'span.c',
  'tables.c',
  'tasks.c',
)
