sources += files(
  'fault_kind.c',
  'origin.c',
  'tables.c',
)
