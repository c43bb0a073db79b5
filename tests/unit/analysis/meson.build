units += ['counts', 'fault_queue', 'filter', 'names', 'report', 'spans', 'summary']
