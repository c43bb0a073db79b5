units += ['location', 'location_syntax']
