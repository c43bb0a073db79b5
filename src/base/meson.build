sources += files(
  'error.c',
  'file.c',
  'histogram.c',
  'ids.c',
  'intern.c',
  'map.c',
  'memory.c',
  'parallel.c',
  'strings.c',
  'text.c',
  'units.c',
  'vector.c',
)
