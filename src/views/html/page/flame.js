// The flame graph. Callers are above their callees, and the heaviest callee is on the left.

const FRAME_HEIGHT = 18; // as in page.css
const LEAST_FRAME_PIXELS = 2;
const LEAST_LABELLED_SHARE = 0.02;

class Flame {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.zoomed = 0;
    this.current = 0; // the one frame that Tab stops at
    this.search = /** @type {HTMLInputElement} */ (byId('search'));
    /** @type {Sum[]} each with its callees */
    this.sums = [];
    /** @type {number[][]} */
    this.children = [];
    /** @type {Map<number, HTMLElement>} */
    this.frames = new Map();
    this.search.oninput = () => this.highlight();
    byId('flame').onkeydown = event => this.press(event);
  }

  update() {
    this.sums = sumsBy(chosen(byNode, this.view), nodes.length, cell => cell.item);
    for (let node = nodes.length - 1; node > 0; node--) {
      this.sums[nodes[node].parent].count += this.sums[node].count;
      this.sums[nodes[node].parent].cost += this.sums[node].cost;
    }
    this.children = nodes.map(() => []);
    for (const node of ranked(this.sums, this.view).filter(Boolean))
      this.children[nodes[node].parent].push(node);
    while (this.zoomed && !this.weightOf(this.zoomed))
      this.zoomed = nodes[this.zoomed].parent;
    this.draw();
  }

  /** @param {number} node */
  weightOf(node) {
    return this.sums[node][this.view.weight];
  }

  /** @param {number} node */
  describe(node) {
    const share = showShare(this.weightOf(node), this.weightOf(0));
    return `${nodes[node].name}: ${showSum(this.sums[node])} (${share})`;
  }

  /**
   * @param {{node: number, depth: number, left: number, width: number}} place
   * @param {boolean} isCaller of the frame that is zoomed
   */
  addFrame({node, depth, left, width}, isCaller) {
    const name = nodes[node].name;
    const frame = make('div', isCaller || depth < 2 || name.startsWith('[') ? 'plain' : '', name);
    const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0);
    frame.style.cssText = `top: ${depth * FRAME_HEIGHT}px; left: ${percent(left)};
      width: ${percent(width)}; --hue: ${8 + hash % 40}`;
    frame.classList.toggle('narrow', width < LEAST_LABELLED_SHARE);
    frame.tabIndex = -1;
    frame.setAttribute('role', 'treeitem');
    frame.setAttribute('aria-level', String(depth + 1));
    frame.onclick = () => this.zoom(node);
    frame.onmouseenter = frame.onfocus = () => {
      byId('frame').textContent = frame.title = this.describe(node);
    };
    this.frames.set(node, frame);
  }

  draw() {
    const graph = byId('flame');
    const callers = [];
    for (let node = this.zoomed; node; node = nodes[node].parent)
      callers.unshift(nodes[node].parent);
    this.frames.clear();
    callers.forEach((node, depth) => this.addFrame({node, depth, left: 0, width: 1}, true));

    const least = LEAST_FRAME_PIXELS / graph.clientWidth;
    const places = [{node: this.zoomed, depth: callers.length, left: 0, width: 1}];
    for (const place of places) {
      this.addFrame(place, false);
      let left = place.left;
      for (const node of this.children[place.node]) {
        const width = this.weightOf(node) / this.weightOf(this.zoomed);
        if (width >= least)
          places.push({node, depth: place.depth + 1, left, width});
        left += width;
      }
    }
    graph.style.height = `${(places[places.length - 1].depth + 1) * FRAME_HEIGHT}px`;
    graph.replaceChildren(...this.frames.values());
    this.select(this.frames.has(this.current) ? this.current : this.zoomed);
    byId('frame').textContent = this.describe(this.zoomed);
    this.highlight();
  }

  // A match under another match is counted once.
  highlight() {
    const text = this.search.value.toLowerCase();
    const matches = nodes.map(({name}, node) =>
      Boolean(text && node) && name.toLowerCase().includes(text));
    const covered = [false];
    const sum = {count: 0, cost: 0};
    for (let node = 1; node < nodes.length; node++) {
      const isUnderMatch = covered[nodes[node].parent];
      covered.push(isUnderMatch || matches[node]);
      if (matches[node] && !isUnderMatch) {
        sum.count += this.sums[node].count;
        sum.cost += this.sums[node].cost;
      }
    }
    this.frames.forEach((frame, node) => frame.classList.toggle('match', matches[node]));
    const bound = data.names.includes('[smaller calls]') ? 'at least ' : '';
    const share = showShare(sum[this.view.weight], this.weightOf(0));
    byId('matched').textContent = text && `${bound}${showSum(sum)} (${share})`;
  }

  /** @param {number} node one that is drawn */
  select(node) {
    const before = this.frames.get(this.current);
    const frame = /** @type {HTMLElement} */ (this.frames.get(node));
    if (before)
      before.tabIndex = -1;
    frame.tabIndex = 0;
    this.current = node;
    return frame;
  }

  /** @param {number} node */
  zoom(node) {
    this.zoomed = node;
    this.draw();
    this.select(node).focus();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const parent = nodes[this.current].parent;
    const siblings = this.current ? this.children[parent] : [0];
    const place = siblings.indexOf(this.current);
    /** @type {Record<string, number>} */
    const moves = {
      ArrowUp: parent,
      ArrowDown: this.children[this.current].filter(node => this.frames.has(node))[0],
      ArrowLeft: siblings[place - 1],
      ArrowRight: siblings[place + 1],
    };
    if (event.key === 'Enter' || event.key === ' ')
      this.zoom(this.current);
    else if (!(event.key in moves))
      return;
    else if (this.frames.has(moves[event.key]))
      this.select(moves[event.key]).focus();
    event.preventDefault();
  }
}
