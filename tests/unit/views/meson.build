units += ['summary', 'trace']
