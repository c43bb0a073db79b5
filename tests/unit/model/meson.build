units += ['tables']
