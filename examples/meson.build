foreach name : ['first_read', 'no_faults']
  executable(name, name + '.c', dependencies: libpfprof_static)
endforeach
