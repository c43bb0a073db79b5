units += ['faults', 'kernel_code', 'passes', 'sample']
