units += ['callees', 'counts', 'fault_queue', 'filter', 'findings', 'names', 'recent', 'report', 'spans', 'summary']
