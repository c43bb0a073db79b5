units += ['damage', 'output', 'recording']
