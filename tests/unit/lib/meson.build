# These link to the library's parts, and not to the program's.
foreach unit : ['counters_page', 'counters_read']
  test('lib_' + unit,
       executable('lib_' + unit, 'test_' + unit + '.c', link_with: library_parts,
                  dependencies: cmocka,
                  include_directories: [library_private_headers, include_directories('..')]),
       protocol: 'tap', env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'})
endforeach
