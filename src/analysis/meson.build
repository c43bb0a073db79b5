sources += files(
  'fault_queue.c',
  'filter.c',
  'ledger.c',
  'names.c',
  'profile.c',
  'ranking.c',
  'report.c',
  'sort_keys.c',
  'summary.c',
)
