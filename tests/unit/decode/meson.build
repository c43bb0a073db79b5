units += ['faults', 'sample']
