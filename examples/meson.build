foreach name : ['first_read', 'no_faults', 'time_function']
  executable(name, name + '.c', dependencies: libpfprof_static)
endforeach
