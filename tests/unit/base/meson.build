units += ['cursor', 'ids', 'intern', 'map']
