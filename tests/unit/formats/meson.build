units += ['recording']
