units += ['damage', 'output', 'recording', 'round_trip']
