units += ['space', 'tables']
