sources += files(
  'command.c',
  'doctor.c',
  'filter_options.c',
  'help.c',
  'live.c',
  'options.c',
  'output.c',
  'reader.c',
  'report.c',
  'run.c',
  'summary.c',
  'trace.c',
)
