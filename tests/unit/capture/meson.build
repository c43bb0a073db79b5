units += ['location', 'location_syntax', 'stack_mirror', 'visit', 'watchdog']
