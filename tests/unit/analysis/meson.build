units += ['fault_queue', 'filter', 'names', 'report', 'summary']
