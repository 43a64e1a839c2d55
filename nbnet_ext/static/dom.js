// Elements are only ever made here, and strings only ever become text, so no name can be markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) value && element.addEventListener(name.slice(2), value);
    else if (name === "class") element.setAttribute(name, [value].flat().filter(Boolean).join(" "));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function replace(element, ...children) {
  element.replaceChildren();
  return fill(element, null, children);
}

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
  plus: "M3.5 8h9M8 3.5v9",
  minus: "M3.5 8h9",
};

export const icon = (name, size = 16) =>
  svg("svg", { class: ["icon", ["play", "stop"].includes(name) && "solid"], width: size, height: size, viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }));

/** `key` is how the focus finds the button again after its pane is redrawn. */
export const button = (key, classes, title, onclick, ...children) =>
  html("button", { type: "button", class: classes, title, "aria-label": title, "data-key": key, onclick }, children);
