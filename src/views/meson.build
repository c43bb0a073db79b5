sources += files(
  'json/fault.c',
  'json/json.c',
  'json/report.c',
  'json/summary.c',
  'lines.c',
  'text/fault.c',
  'text/report.c',
  'text/summary.c',
  'text/table.c',
  'text/verdict.c',
  'trace.c',
)
libraries += dependency('yajl')
