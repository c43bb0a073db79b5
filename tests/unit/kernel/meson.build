units += ['proc']
