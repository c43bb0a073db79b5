units += ['counts', 'fault_queue', 'filter', 'names', 'recent', 'report', 'spans', 'summary']
