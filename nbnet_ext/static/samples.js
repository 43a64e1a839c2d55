// The samples that a finding blames, as pictures, tokens or rows, beside one that it does not.
import { element, html } from "./dom.js";

const samplePictures = new WeakMap();

function samplePicture(part) {
  if (!samplePictures.has(part)) {
    const { width, height } = part, rgb = atob(part.rgb), pixels = new ImageData(width, height);
    pixels.data.forEach((_, index) => { pixels.data[index] = index % 4 === 3 ? 255 : rgb.charCodeAt(3 * (index >> 2) + (index % 4)); });
    const canvas = element("canvas", { width, height, role: "img", "aria-label": `A picture with values from ${part.range}` });
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    samplePictures.set(part, canvas);
  }
  return samplePictures.get(part);
}

function drawSamplePart(part, index) {
  const isNumber = part.items?.length === 1;
  return html("div", null,
    part.as === "picture" ? samplePicture(part) : html("div", { class: ["items", "mono", part.as] }, part.items.map((item) => html("span", null, item))),
    html("div", { class: "muted" }, index ? ["label", "more"][index - 1] : "input", !isNumber && `: ${part.range}`));
}

export const drawSamples = (samples) => samples.length > 0 && html("div", { class: "samples" }, samples.map(({ row, index, guilty, parts }) =>
  html("figure", { class: ["sample", guilty && "guilty"] },
    html("figcaption", null, html("b", { class: guilty && "error" }, `${guilty ? "! " : ""}Row ${row}`),
      html("span", { class: "muted" }, index !== null && ` · sample ${index} of the data set`, !guilty && " · to compare")),
    html("div", { class: "parts" }, parts.map(drawSamplePart)))));
