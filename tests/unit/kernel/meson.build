units += ['proc']
units += ['events']
