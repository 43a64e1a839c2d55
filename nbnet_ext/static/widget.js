// The entry for anywidget, in front ends that lack nbnet's JupyterLab plug-in.
import { Timeline } from "./timeline.js";
import { Viewer, kernelThrough, unpack } from "./viewer.js";

async function render({ model, el }) {
  const waiting = new Map();
  const onReply = (reply) => {
    viewer.hear?.(reply);
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  };
  const send = (request) => new Promise((resolve) => {
    const id = Math.random().toString(36);
    waiting.set(id, resolve);
    model.send({ ...request, id });
  });
  const doc = await unpack(model.get("packed"));
  const viewer = new (doc.kind === "history" ? Timeline : Viewer)(el, doc, { css: model.get("styles") });
  model.on("msg:custom", onReply);
  viewer.connect(kernelThrough(send));
  if (doc.live) viewer.state.refresh(); // it may have moved since it was first shown
  return () => {
    model.off("msg:custom", onReply);
    viewer.dispose();
  };
}

export default { render };
