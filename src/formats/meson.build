libraries += [dependency('libzstd'), dependency('zlib')]
sources += files(
  'chunk_reader.c',
  'chunk_writer.c',
  'input.c',
  'input_file.c',
  'output_file.c',
  'recording_reader.c',
  'recording_writer.c',
  'rows_reader.c',
  'rows_writer.c',
)
