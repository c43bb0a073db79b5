generate = executable('generate-completions', 'generate.c', dependencies: core)
foreach shell, place : {'bash': ['pfprof', 'bash-completion/completions'],
                        'zsh': ['_pfprof', 'zsh/site-functions']}
  custom_target(input: 'pfprof.' + shell, output: place[0], command: [generate, shell, '@INPUT@'],
                capture: true, install: true, install_dir: get_option('datadir') / place[1])
endforeach
