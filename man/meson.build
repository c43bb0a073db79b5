custom_target(input: 'prose.roff', output: 'man1',
  command: [executable('generate-man', 'generate.c', dependencies: core), '@INPUT@', '@OUTPUT@'],
  install: true, install_dir: get_option('mandir'))
