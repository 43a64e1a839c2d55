// A tensor's heat map, histogram and statistics. Only the heat map needs the kernel.
import { html, label, svg } from "./dom.js";
import { bytesText, numberText, shapeText, statisticsOf } from "./format.js";
import { drawHeatMaps } from "./heat.js";

export function drawValues(state, index, before) {
  const tensor = state.doc.tensors[index], statistics = statisticsOf(tensor);
  const bad = statistics && [[statistics.nans, "NaN"], [statistics.infs, "Inf"]].filter(([count]) => count).map((each) => each.join(" "));
  const figure = (name, value, classes) => html("div", null, html("div", { class: "muted" }, name), html("div", { class: ["mono", classes] }, value));
  return [
    drawHeatMaps(state, index, before),
    html("div", { class: "facts muted" }, `${shapeText(tensor.shape)} · ${tensor.dtype} · ${bytesText(tensor.bytes)} · ${tensor.device} · buffer ${tensor.buffer}`),
    tensor.histogram && drawHistogram(tensor.histogram),
    statistics && html("div", { class: "figures" },
      ["min", "max", "mean", "std", "norm"].map((name) => figure(name, numberText(statistics[name]))),
      figure("NaN, Inf", bad.join(", ") || "none", bad.length && "error")),
  ];
}

function drawHistogram([low, high, bars]) {
  const width = 300, height = 40, pitch = width / bars.length;
  return svg("svg", { class: "histogram", viewBox: `0 0 ${width} ${height + 15}`, role: "img", "aria-label": "Histogram" },
    [...bars].map((digit, bin) => {
      const tall = digit === "0" ? 0 : Math.max(1.5, (parseInt(digit, 36) / 35) * height);
      const from = low + ((high - low) * bin) / bars.length, to = from + (high - low) / bars.length;
      const sign = from >= 0 ? "positive" : to <= 0 ? "negative" : "zero";
      return svg("rect", { class: sign, x: bin * pitch, y: height - tall, width: pitch - 1.5, height: tall, rx: 1 });
    }),
    label(0, height + 12, null, numberText(low)), low === -high && label(width / 2, height + 12, "middle", "0"),
    label(width, height + 12, "end", numberText(high)));
}
