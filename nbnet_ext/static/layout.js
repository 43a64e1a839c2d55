// One row for each operator or folded block, in program order. A value that skips rows takes a
// lane on the left. `_layout.py` does the same for the static picture.
import { shapeText } from "./format.js";

export const ROW = { width: 232, height: 28, gap: 25 };
export const SHAPE_X = 95; // where the shape under a row ends
const FRAME = { header: 22, footer: 9 };
const LANES_WIDTH = 170;

export function layOut(state) {
  const rows = [], frames = [], rowOf = new Map();
  let y = 14;
  const place = (items, depth) => {
    for (const item of items) {
      if (item.open) {
        const frame = { group: item, depth, top: y };
        frames.push(frame);
        y += FRAME.header;
        place(item.children, depth + 1);
        frame.bottom = y += FRAME.footer - ROW.gap;
        y = (rows.at(-1).below = y) + ROW.gap;
      } else {
        const row = { item, index: rows.length, y, below: y + ROW.height };
        for (const node of item.members) rowOf.set(node, row);
        rows.push(row);
        y += ROW.height + ROW.gap;
      }
    }
  };
  place(state.outline, 0);
  const lanes = connect(state, rows, rowOf);
  const count = assignLanes(lanes);
  const pitch = Math.min(state.hasBackward ? 44 : 20, LANES_WIDTH / Math.max(count, 1));
  const overhang = 6.4 * rows.reduce((most, row) => Math.max(most, shapeText(row.port?.shape).length), 0) - SHAPE_X + 8;
  const innermost = state.hasBackward ? Math.max(52, overhang + 18) : Math.max(30, overhang);
  for (const lane of lanes) lane.x = -innermost - lane.number * pitch;
  const depth = Math.max(0, ...frames.map((frame) => frame.depth + 1));
  const left = Math.max(count ? Math.max(52, innermost) + (count - 1) * pitch + 14 : 14, overhang, depth ? 70 : 0) + depth * 8;
  return { rows, frames, rowOf, lanes, pitch, left, depth, height: y };
}

/** Give each row its chips and the port that goes `down` to the next, and list the other links. */
function connect(state, rows, rowOf) {
  const lanes = new Map();
  for (const row of rows) {
    const seen = new Set();
    row.chips = [];
    for (const [name, index] of row.item.members.flatMap((node) => node.inputs)) {
      const port = state.ports[index], maker = state.nodes[port.node], from = rowOf.get(maker);
      if (maker.chip) {
        if (!seen.has(port) && seen.add(port)) row.chips.push({ name, port, node: maker });
      } else if (from.index === row.index - 1 && (from.down ?? port) === port) {
        from.down = port;
      } else if (from !== row) {
        if (!lanes.has(port)) lanes.set(port, { port, from, targets: [] });
        if (lanes.get(port).targets.at(-1) !== row) lanes.get(port).targets.push(row);
      }
    }
  }
  for (const lane of lanes.values()) lane.from.port ??= lane.port;
  for (const row of rows) row.port = row.down ?? row.port ?? state.ports[row.item.members.at(-1).outputs[0]];
  return [...lanes.values()];
}

/** Short links go innermost, so that nested ones do not cross. Returns the number of lanes. */
function assignLanes(lanes) {
  const taken = [];
  const span = (lane) => [lane.from.index, lane.targets.at(-1).index];
  const length = (lane) => span(lane)[1] - span(lane)[0];
  for (const lane of [...lanes].sort((a, b) => length(a) - length(b))) {
    const [top, bottom] = span(lane);
    lane.number = taken.findIndex((spans) => spans.every(([a, b]) => b <= top || bottom <= a));
    if (lane.number < 0) lane.number = taken.push([]) - 1;
    taken[lane.number].push([top, bottom]);
  }
  return taken.length;
}
