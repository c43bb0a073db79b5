units += ['cursor', 'histogram', 'ids', 'intern', 'map', 'parallel', 'text', 'units']
