units += ['command']
