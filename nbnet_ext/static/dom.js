// Elements are only ever made here, and strings only ever become text, so no name can be markup.
// The panes describe what they want at each step, and `replace` changes only what differs: to make
// it all anew, the browser would need several frames.

const SVG = "http://www.w3.org/2000/svg", HTML = "http://www.w3.org/1999/xhtml";
const sketches = new WeakMap(); // what each element was last made to look like

function flatten(children, into = []) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, into);
    else if (child || child === 0) into.push(typeof child === "object" ? child : String(child));
  }
  return into;
}

function sketch(namespace, tag, attributes, children) {
  attributes ??= {};
  if (Array.isArray(attributes.class)) attributes.class = flatten(attributes.class).join(" ");
  return { namespace, tag, attributes, children: flatten(children) };
}

export const html = (tag, attributes, ...children) => sketch(HTML, tag, attributes, children);
export const svg = (tag, attributes, ...children) => sketch(SVG, tag, attributes, children);

/** The element for a sketch. It can be a child of other sketches, which leave it as it is. */
export const create = (wanted) => patch(document.createElementNS(wanted.namespace, wanted.tag), wanted);
export const element = (...description) => create(html(...description));
export const pane = (classes, more, ...children) => element("div", { class: classes, ...more }, children);

function dispatch(event) {
  const handler = sketches.get(event.currentTarget).attributes[`on${event.type}`];
  if (handler) handler(event);
}

function set(target, name, value) {
  if (name.startsWith("on")) target.addEventListener(name.slice(2), dispatch);
  else if (name === "checked" || name === "value") target[name] = value ?? null;
  else if (value === false || value == null) target.removeAttribute(name);
  else target.setAttribute(name, value === true ? "" : value);
}

function patch(target, wanted) {
  const old = sketches.get(target), had = old?.attributes ?? {}, { attributes, children } = wanted;
  for (const name in had) if (!(name in attributes)) set(target, name, null);
  for (const name in attributes) {
    const isListening = typeof had[name] === "function";
    if ((attributes[name] !== had[name] && !isListening) || name === "checked") set(target, name, attributes[name]);
  }
  const isSameText = children.length === 1 && old?.children.length === 1 && typeof children[0] === "string" && children[0] === old.children[0];
  if (!isSameText) patchChildren(target, children);
  sketches.set(target, wanted);
  return target;
}

function patchChildren(parent, children) {
  let node = parent.firstChild;
  for (const child of children) {
    const old = node && sketches.get(node), next = node?.nextSibling;
    let made = node;
    if (child instanceof Node) made = child;
    else if (typeof child !== "string") {
      const fits = old?.tag === child.tag && old.attributes["data-key"] === child.attributes["data-key"];
      made = fits ? patch(node, child) : create(child);
    } else if (node?.nodeType !== Node.TEXT_NODE) made = new Text(child);
    else if (node.data !== child) node.data = child;
    if (made !== node) node ? node.replaceWith(made) : parent.append(made);
    node = made === next ? made.nextSibling : next;
  }
  for (let next; node; node = next) {
    next = node.nextSibling;
    node.remove();
  }
}

export const replace = (parent, ...children) => patchChildren(parent, flatten(children));

/** A long name wraps, since any part of it may be what tells it from others. */
export const longName = (text, tag = "span") =>
  html(tag, { class: "long" }, text.length > 12 ? text.split(/(?<=[._])/).map((part) => [part, html("wbr", null)]) : text);

export const label = (x, y, classes, ...children) => svg("text", { x, y, class: classes }, children);
export const tooltip = (text) => svg("title", null, text);
export const spacer = () => html("span", { class: "spacer" });

const ICONS = {
  first: "M4 3.5v9M12 3.5L7 8l5 4.5",
  back: "M13 8H3.5M7.5 4l-4 4 4 4",
  step: "M3 8h9.5M8.5 4l4 4-4 4",
  over: "M2.5 9.5C4 4 11 3.5 13 9M13.5 5v4.2H9.5M7.5 12.5h.5",
  play: "M5 3.5v9L12 8z",
  pause: "M5.5 4v8M10.5 4v8",
  copy: "M6 6h7v7H6zM10 3.5H3.5V10",
  stop: "M4.5 4.5h7v7h-7z",
  search: "M11 7a4 4 0 1 1-8 0a4 4 0 1 1 8 0M10 10l3.5 3.5",
  download: "M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10",
  maximise: "M9.5 3H13v3.5M6.5 13H3V9.5M13 3L9.5 6.5M3 13l3.5-3.5",
  list: "M3 4.5h10M3 8h10M3 11.5h10",
  right: "M6 4l4 4-4 4",
  down: "M4 6l4 4 4-4",
  follow: "M11.5 8a3.5 3.5 0 1 1-7 0a3.5 3.5 0 1 1 7 0M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3",
  plus: "M3.5 8h9M8 3.5v9",
  minus: "M3.5 8h9",
};

export const icon = (name, size = 16) =>
  svg("svg", { class: ["icon", ["play", "stop"].includes(name) && "solid"], width: size, height: size, viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }));

/** `key` is how the focus finds the button again after its pane is redrawn. */
export const button = (key, classes, title, onclick, ...children) =>
  html("button", { type: "button", class: classes, title, "aria-label": title, "data-key": key, onclick }, children);

export function toggleButton(key, classes, title, isOn, onclick, text) {
  const control = button(key, [classes, isOn && "on"], title, onclick, text);
  control.attributes["aria-pressed"] = String(isOn);
  return control;
}
