sources += files(
  'fault_kind.c',
  'objects.c',
  'origin.c',
  'space.c',
  'tables.c',
  'tasks.c',
)
