units += ['kallsyms', 'names', 'own_stack', 'rules']
units += ['locator']
units += ['demangle']
units += ['disassembly']
