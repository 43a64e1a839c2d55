// What the search box finds.
import { shapeText } from "./format.js";

const dotted = (name) => name.toLowerCase().replace(/\[(\d+)\]/g, ".$1");

/** A function that says whether a node matches `text`. A parameter is a node of its own. */
export function matcherFor(text, state) {
  const query = dotted(text.trim()).replace(/^(arg|aux):/, "");
  if (!query) return () => false;
  if (query.startsWith("req:")) return (node) => node.steps.some((step) => step.writes.some((write) => write.req === query.slice(4)));
  // Titles leave the model's name out.
  const model = state.doc.models?.map((name) => `${dotted(name)}.`).find((prefix) => query.startsWith(prefix) && query !== prefix);
  const inModel = model && `.${query.slice(model.length)}.`;
  const sizes = query.replace(/[()[\]]|,\s*\)?$/g, "").trim().split(/\s*[,x×\s]\s*/).join("×");
  const hasShape = (port) => `×${shapeText(state.ports[port].shape)}×`.includes(`×${sizes}×`);
  const matches = (node) => {
    const words = [node.title, node.op, node.layer?.split("(")[0], node.aliases, node.parts?.map(([place, what]) => `${place} ${what}`)];
    for (let group = node.parent; group; group = group.parent) words.push(group.kind);
    return dotted(words.flat().join(" ")).includes(query) || node.outputs.some(hasShape)
      || (!!inModel && `.${dotted(node.title)}.`.startsWith(inModel));
  };
  // `conv1` means the layer, and not also its weight.
  return (node) => matches(node) && !(node.chip && matches(state.rowNode(node)) && !node.outputs.some(hasShape));
}
