import { html } from "./dom.js";

export const REQUESTS = { write: "= write", add: "+= add", inplace: "↻ inplace", null: "∅ null" };
export const PHASES = { forward: "Forward", backward: "Backward", update: "Update" };

export const requestPill = (req) => html("span", { class: ["pill", req] }, REQUESTS[req]);
export const shapeText = (shape) => (shape ? shape.map((size) => size ?? "?").join("×") || "scalar" : "?");
export const sizeOf = (shape) => (shape?.every((size) => size != null) ? shape.reduce((a, b) => a * b, 1) : null);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (step) => (step.ended == null ? 0 : step.ended - step.started);
export const milliseconds = (ms) => (ms >= 100 ? ms.toFixed(0) : ms >= 1 ? ms.toFixed(1) : ms.toFixed(2));

export function numberText(value, digits = 3) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size === 0 || (Number.isInteger(value) && size < 1e5)) return String(value);
  if (size >= 0.01 && size < 1e3) return String(Number(value.toPrecision(digits)));
  return value.toExponential(1).replace("e+", "e");
}

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= base;
  return `${Number(value.toPrecision(3))}${units[unit]}`;
}

export const bytesText = (bytes) => (bytes == null ? "?" : scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB"]));
export const countText = (count) => scaled(count, 1000, ["", "k", "M", "G"]);

/** `text`, shortened in the middle to about `width` pixels of characters `each` wide. */
export function fit(text, width, each = 6.6) {
  const room = Math.floor(width / each);
  if (text.length <= room) return text;
  const tail = Math.floor((room - 1) / 2);
  return room < 4 ? "" : `${text.slice(0, room - 1 - tail)}…${text.slice(-tail)}`;
}

/** `name` in `room` characters if cutting its words can do that, since a number or any word may tell it from others. */
export function abbreviate(name, room) {
  const parts = name.split(/([A-Z]?[a-z]+)/), weight = (at) => parts[at].length - (at === parts.length - 2 ? 3 : 0);
  while (name.length > room) {
    const long = [...parts.keys()].filter((at) => at % 2 && parts[at].length > 1);
    if (!long.length) break;
    const at = long.reduce((a, b) => (weight(b) > weight(a) ? b : a));
    parts[at] = parts[at].slice(0, -1);
    name = `${parts.join("")}…`;
  }
  return name;
}

export const fitName = (name, width, each = 6.6) => fit(abbreviate(name, Math.floor(width / each)), width, each);

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** As `fit`, but measured in `font`, for texts that share a line. Gives the text and its width. */
export function fitMeasured(text, width, font, shorten = fit) {
  ruler.font = font;
  const fitted = shorten(text, width, ruler.measureText(text).width / text.length || 1);
  return [fitted, ruler.measureText(fitted).width];
}

export function statisticsOf(tensor) {
  if (!tensor?.statistics) return null;
  const [min, max, mean, std, norm, nans, infs] = tensor.statistics;
  return { min, max, mean, std, norm, nans, infs };
}
