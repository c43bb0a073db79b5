sources += files(
  'aarch64.c', 'binary.c', 'cfi_program.c', 'cfi_table.c', 'debug_file.c', 'demangle.c',
  'elf_file.c', 'elf_symbols.c', 'expression.c', 'kallsyms.c', 'plt.c', 'rules.c', 'symbols.c',
  'locator.c', 'unwind.c', 'x86_64.c')
libraries += [dependency('libelf'), dependency('zlib'), cc.find_library('iberty')]
sources += files('dwarf_lines.c')
libraries += dependency('libdw')

sources += files('build_id.c', 'downloads.c', 'jit_map.c')
libraries += [dependency('liblzma'), dependency('libdebuginfod').partial_dependency(includes: true)]

sources += files('disassembly.c', 'disassembly_aarch64.c', 'disassembly_x86_64.c', 'kcore.c')
libraries += cc.find_library('Zydis')

sources += files('function_body.c', 'function_names.c', 'probe_aarch64.c', 'probe_point.c',
                 'probe_x86_64.c', 'usdt.c')
