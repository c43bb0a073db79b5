// The slowest faults that pass the filters.

const SLOWEST_ROWS = 15;

// A thinned recording has all of its very slowest faults, but only some of the others.
const slowest = dots.filter(dot => dot.cost).sort((a, b) => b.cost - a.cost)
  .slice(0, data.isThinned ? data.slowestKept : dots.length);

/** @param {Dot} dot */
function makeSlowRow(dot) {
  const file = data.files[dot.file];
  const stack = [];
  for (let node = dot.node; nodes[node].parent; node = nodes[node].parent)
    stack.push(nodes[node].name);
  const row = make('tr', '', ...[
    showTime(dot.cost),
    showTime(dot.start, 5),
    makeKindLabel(dot.kind),
    data.threads[dot.thread],
    `${file.name}${file.hasOffsets ? '+' : ' '}0x${dot.offset.toString(16)}`,
    stack.join(' ← '),
  ].map(content => make('td', '', content)));
  row.title = stack.join('\n');
  return row;
}

/** @param {View} view */
function drawSlowest(view) {
  byId('slowest').replaceChildren(...chosen(slowest, view).slice(0, SLOWEST_ROWS).map(makeSlowRow));
  byId('slowest-note').textContent =
    data.isThinned ? `Among the ${showCount(slowest.length)} slowest of the recording.` : '';
}
