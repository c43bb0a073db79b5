units += ['faults', 'passes', 'sample']
