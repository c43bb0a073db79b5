sources += files(
  'json/fault.c',
  'json/json.c',
  'json/report.c',
  'json/script.c',
  'json/summary.c',
  'lines.c',
  'script.c',
  'text/fault.c',
  'text/call_graph.c',
  'text/report.c',
  'text/script.c',
  'text/script_fields.c',
  'text/script_records.c',
  'text/script_tracepoint.c',
  'text/report_notes.c',
  'text/summary.c',
  'text/table.c',
  'text/verdict.c',
  'trace.c',
)
libraries += dependency('yajl')
libraries += dependency('libtraceevent', include_type: 'system')
