sources += files(
  'command.c',
  'filter_options.c',
  'help.c',
  'options.c',
  'output.c',
  'reader.c',
  'report.c',
  'summary.c',
  'trace.c',
)
