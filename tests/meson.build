if meson.can_run_host_binaries()
  subdir('unit')
endif
subdir('programs')
subdir('fuzz')
