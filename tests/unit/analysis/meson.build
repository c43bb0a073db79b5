units += ['counts', 'fault_queue', 'filter', 'names', 'report', 'summary']
