libraries += [dependency('libzstd'), dependency('zlib')]
sources += files(
  'chunk_reader.c',
  'chunk_writer.c',
  'input.c',
  'input_file.c',
  'output_file.c',
  'perf_events.c',
  'perf_features.c',
  'perf_header.c',
  'perf_reader.c',
  'perf_stream.c',
  'perf_writer.c',
  'perf_writer_header.c',
  'recording_reader.c',
  'recording_writer.c',
  'rows_reader.c',
  'rows_writer.c',
)
