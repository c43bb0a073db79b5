sources += files(
  'fault_queue.c',
  'filter.c',
  'ledger.c',
  'names.c',
  'ranking.c',
  'summary.c',
)
