// The keyboard, and the legend and help that explain the picture.
import { html, spacer } from "./dom.js";
import { requestPill } from "./format.js";
import { LENSES } from "./gutter.js";

const HELP = [
  ["→ ←", "Step, back"], ["Shift+→ Shift+←", "Over a block"], ["Home End", "First, latest step"],
  ["↑ ↓", "Select producer, consumer"], ["Enter", "Fold or unfold"], ["c", "Continue or pause"], ["b", "Breakpoint"],
  ["n", "Next problem"], ["1 2 3 4", "Lens"], ["/", "Search"], ["f + -", "Fit, zoom"], ["?", "This help"],
  ["Esc", "Back to the notebook"],
];

export const isSaveKey = (event) => (event.ctrlKey || event.metaKey) && event.key?.toLowerCase() === "s";

export function handleKey(viewer, event) {
  if (isSaveKey(event)) return;
  const { state, canvas, toolbar } = viewer, target = event.composedPath()[0];
  event.stopPropagation(); // in a notebook, `b` would insert a cell
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === toolbar.search && event.key === "Enter") return state.findNext();
  if (target.matches("select, input:not([type=checkbox])")) return event.key === "Escape" && viewer.root.focus();
  if (target.matches("button, summary") && event.key === "Enter") return;
  const lens = (name) => () => (state.steps.length || !LENSES[name].needsRun) && state.update({ chosenLens: name });
  const action = {
    ArrowRight: () => (event.shiftKey ? state.overBlock(1) : state.move(1)),
    ArrowLeft: () => (event.shiftKey ? state.overBlock(-1) : state.move(-1)),
    Home: () => state.goTo(0),
    End: () => state.goToLatest(),
    ArrowUp: () => state.selectNeighbour(true),
    ArrowDown: () => state.selectNeighbour(false),
    Enter: () => state.toggleFold(),
    c: () => state.resume(),
    b: () => state.toggleBreakpoint(),
    n: () => state.nextProblem(),
    ...Object.fromEntries(Object.keys(LENSES).map((name, index) => [index + 1, lens(name)])),
    "/": () => toolbar.search.select(),
    f: () => canvas.fit(),
    "+": () => canvas.zoomBy(1.25),
    "=": () => canvas.zoomBy(1.25),
    "-": () => canvas.zoomBy(1 / 1.25),
    "?": () => state.update({ overlay: state.overlay === "keys" ? null : "keys" }),
    Escape: () => viewer.leave(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

const keyCaps = (keys) => keys.split(" ").map((key) => html("kbd", null, key));

export const drawHelp = () => [html("h4", null, "Keys"),
  HELP.map(([keys, text]) => html("div", { class: "access" }, text, spacer(), keyCaps(keys)))];

export function drawLegend() {
  const entry = (mark, text, classes) => html("span", { class: ["legend", classes] }, mark, text);
  return [
    entry(html("b", { class: "forward" }, "↓"), "value"), entry(html("b", { class: "backward" }, "↑"), "gradient"),
    entry(html("b", { class: "forward" }, "◐"), "backward to come", "wide"),
    entry(requestPill("write"), "overwrites"), entry(requestPill("add"), "accumulates"),
    entry(requestPill("inplace"), "reuses its input"), entry(requestPill("null"), "skipped"), spacer(),
    entry(keyCaps("← →"), "step", "wide"), entry(keyCaps("c"), "continue", "wide"), entry(keyCaps("b"), "breakpoint", "wide"),
    entry(keyCaps("?"), "all keys"),
  ];
}
