// The JupyterLab plug-in: it draws nbnet's outputs from what the notebook stores, so that they
// replay with no kernel, and it opens `*-symbol.json` files.

const MIME = "application/vnd.nbnet.debugger+json";
const WIDGET_MIME = "application/vnd.jupyter.widget-view+json";
const STYLE_SHEETS = ["theme.css", "graph.css", "viewer.css"];
const PAGE_STYLE_SHEETS = ["theme.css", "card.css", "plot.css", "rich.css"];

let loading;
const loadViewer = () => (loading ??= Promise.all([
  import("./viewer.js"),
  ...STYLE_SHEETS.map(async (name) => (await fetch(new URL(name, import.meta.url))).text()),
]).then(([module, ...sheets]) => ({ ...module, css: sheets.join("") })));

export async function plugins(shared) {
  const [{ Widget }, { IRenderMimeRegistry }, { INotebookTracker }, { KernelMessage, ServerConnection }, documents] = await Promise.all(
    ["@lumino/widgets", "@jupyterlab/rendermime", "@jupyterlab/notebook", "@jupyterlab/services", "@jupyterlab/docregistry"].map(shared));

  /** Send `request` to the widget that the output was shown with, and resolve to its reply. */
  async function askWidget(panel, commId, request) {
    await panel.sessionContext.ready;
    const kernel = panel.sessionContext.session?.kernel;
    let reply = { error: "The values went with the kernel that recorded them. Run the cell again." };
    if (!kernel) return reply;
    const future = kernel.sendShellMessage(KernelMessage.createMessage({
      msgType: "comm_msg", channel: "shell", username: kernel.username, session: kernel.clientId,
      content: { comm_id: commId, data: { method: "custom", content: request } },
    }), false, true);
    future.onIOPub = ({ content }) => { if (content.comm_id === commId && !content.data.content?.changed) reply = content.data.content; };
    await future.done;
    return reply;
  }

  async function hasWidget(panel, commId) {
    await panel.sessionContext.ready;
    const reply = await panel.sessionContext.session?.kernel?.requestCommInfo({ target_name: "jupyter.widget" });
    return !!reply?.content.comms?.[commId];
  }

  class View extends Widget {
    async show(load, options) {
      try {
        const module = await loadViewer(), doc = await load(module);
        this.viewer?.dispose();
        if (!this.isDisposed) this.viewer = new module.Viewer(this.node, doc, { css: module.css, ...options });
      } catch (error) {
        this.node.textContent = error.message;
      }
    }

    dispose() {
      this.viewer?.dispose();
      super.dispose();
    }
  }

  class Output extends View {
    constructor(findPanel) {
      super();
      this.findPanel = findPanel;
    }

    async renderModel({ data, trusted }) {
      await this.show(({ unpack }) => unpack(data[MIME]));
      this.connect(data[MIME].partial, trusted && data[WIDGET_MIME]?.model_id).catch(() => {}); // it stays "Saved"
    }

    /** Not awaited: the kernel answers only once it has run the cells that are queued. */
    async connect(isPartial, commId) {
      const panel = commId && this.viewer && this.findPanel();
      if (!panel || !(await hasWidget(panel, commId))) return;
      const kernel = (await loadViewer()).kernelThrough((request) => askWidget(panel, commId, request));
      if (isPartial) await this.show(() => kernel.ask({ ask: "document" }), { kernel });
      else this.viewer.state.update({ kernel });
      panel.sessionContext.iopubMessage.connect((_, { content }) => {
        if (content.comm_id === commId && content.data?.content?.changed) this.viewer.refresh();
      }, this);
      panel.sessionContext.statusChanged.connect((_, status) => {
        if (["restarting", "autorestarting", "terminating", "dead"].includes(status)) this.viewer.state.update({ kernel: null });
      }, this);
      // Later cells may have moved a live run. If they have not, the reader keeps their place.
      const { doc } = this.viewer.state, standing = ({ title, cursor, live }) => JSON.stringify([title, cursor, live]);
      if (doc.live && standing(await kernel.ask({ ask: "document" })) !== standing(doc)) this.viewer.refresh();
    }
  }

  class SymbolFactory extends documents.ABCWidgetFactory {
    createNewWidget(context) {
      const content = new View(), settings = ServerConnection.makeSettings();
      const ask = async (shapes) => {
        const address = `${settings.baseUrl}nbnet/symbol?${new URLSearchParams({ path: context.path, shapes })}`;
        const response = await ServerConnection.makeRequest(address, {}, settings);
        const body = await response.json().catch(() => ({ error: "nbnet is not installed where the Jupyter server runs." }));
        if (!response.ok || body.error) throw new Error(body.error ?? body.message);
        return (await loadViewer()).unpack(body);
      };
      context.ready.then(() => content.show(() => ask(""), { fill: true, shaper: { ask } }));
      return new documents.DocumentWidget({ content, context });
    }
  }

  return [{
    id: "nbnet:debugger",
    description: "Draws nbnet's graphs and recorded runs, and opens saved symbols.",
    autoStart: true,
    requires: [IRenderMimeRegistry, INotebookTracker],
    activate(app, registry, notebooks) {
      // Cards and plots carry these too, but a notebook that is not trusted drops their copies.
      for (const name of PAGE_STYLE_SHEETS) {
        document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL(name, import.meta.url) }));
      }
      // Safe, since the viewer makes only text of what it is given; and ranked above the widget.
      registry.addFactory({
        safe: true, mimeTypes: [MIME],
        createRenderer: ({ resolver }) => new Output(() => notebooks.find((panel) => panel.context.urlResolver === resolver)),
      }, -10);
      app.docRegistry.addFileType({ name: "nbnet-symbol", extensions: [".json"], pattern: "^.*-symbol\\.json$", mimeTypes: ["application/json"] });
      app.docRegistry.addWidgetFactory(new SymbolFactory({ name: "nbnet graph", fileTypes: ["nbnet-symbol"], defaultFor: ["nbnet-symbol"], readOnly: true }));
    },
  }];
}
