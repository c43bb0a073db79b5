sources += files(
  'error.c',
  'file.c',
  'ids.c',
  'intern.c',
  'map.c',
  'memory.c',
  'strings.c',
  'vector.c',
)
