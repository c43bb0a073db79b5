units += ['cursor', 'histogram', 'ids', 'intern', 'map', 'text', 'units']
