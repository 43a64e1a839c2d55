// The JupyterLab plug-in: it draws nbnet's outputs from what the notebook stores, so that they
// replay with no kernel, and it opens `*-symbol.json` and `.onnx` files.

const MIME = "application/vnd.nbnet.debugger+json";
const HISTORY_MIME = "application/vnd.nbnet.history+json";
const WIDGET_MIME = "application/vnd.jupyter.widget-view+json";
const ASKED = "by the plug-in"; // tells a reply from news
const STYLE_SHEETS = ["theme.css", "graph.css", "viewer.css", "timeline.css"];
const PAGE_STYLE_SHEETS = ["theme.css", "card.css", "plot.css", "rich.css"];
const KERNEL_GONE = ["restarting", "autorestarting", "terminating", "dead"];
const STORING_MS = 400; // after the last step, so that stepping is not held up
const WATCHING_MS = 1500;

let loading;
const loadViewer = () => (loading ??= Promise.all([
  import("./viewer.js"), import("./timeline.js"),
  ...STYLE_SHEETS.map(async (name) => (await fetch(new URL(name, import.meta.url))).text()),
]).then(([viewer, timeline, ...sheets]) => ({ ...viewer, ...timeline, css: sheets.join("") })));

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
      content: { comm_id: commId, data: { method: "custom", content: { ...request, id: ASKED } } },
    }), false, true);
    future.onIOPub = ({ content }) => { if (content.comm_id === commId && content.data.content?.id === ASKED) reply = content.data.content; };
    await future.done;
    return reply;
  }

  async function hasWidget(panel, commId) {
    await panel.sessionContext.ready;
    const reply = await panel.sessionContext.session?.kernel?.requestCommInfo({ target_name: "jupyter.widget" });
    return !!reply?.content.comms?.[commId];
  }

  /** Call `forget` when the kernel ends or restarts, for as long as `owner` is not disposed. */
  function whenKernelGoes({ sessionContext }, owner, forget) {
    sessionContext.statusChanged.connect((_, status) => KERNEL_GONE.includes(status) && forget(), owner);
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

    async renderModel(model) {
      const { data, trusted } = model, commId = data[WIDGET_MIME]?.model_id;
      if (this.viewer && this.stored === data[MIME].gzip) return; // it is this viewer's own doing
      await this.show(({ unpack }) => unpack(data[MIME]));
      this.connect(model, trusted && commId).catch(() => this.viewer?.connect(null));
    }

    /** Not awaited: the kernel answers only once it has run the cells that are queued. */
    async connect(model, commId) {
      const panel = commId && this.viewer && this.findPanel(), { partial } = model.data[MIME];
      if (!panel) return;
      await panel.sessionContext.ready;
      if (!panel.sessionContext.session?.kernel) return;
      const kernel = (await loadViewer()).kernelThrough((request) => askWidget(panel, commId, request));
      const { state } = this.viewer, wasPaused = state.doc.live?.paused;
      whenKernelGoes(panel, this, () => this.viewer.connect(null));
      panel.sessionContext.iopubMessage.connect((_, { content }) => {
        if (content.comm_id === commId && content.data?.content) this.viewer.hear(content.data.content);
      }, this);
      // Commands for a paused run can wait for a busy kernel. Those of a summary would name other steps.
      if (wasPaused && !partial) this.attach(kernel, model, panel);
      else if (wasPaused) state.update({ isConnecting: true });
      const isThere = await hasWidget(panel, commId);
      state.update({ isConnecting: false });
      if (!isThere) return this.viewer.connect(null);
      if (partial) await this.show(() => kernel.ask({ ask: "document" }));
      if (partial || !wasPaused) this.attach(kernel, model, panel);
      if (!wasPaused) return;
      // Later cells may have moved a live run. If they have not, the reader keeps their place.
      const standing = ({ title, cursor, live }) => JSON.stringify([title, cursor, live]);
      const latest = await kernel.ask({ ask: "document" });
      if (standing(latest) !== standing(this.viewer.state.doc)) this.viewer.state.refresh();
    }

    /** From now on, the notebook keeps a live run as it stands. */
    attach(kernel, model, { context }) {
      const { state } = this.viewer;
      this.viewer.connect(kernel);
      if (!state.doc.live) return;
      let timer = null, isSaving = false, isFileBehind = false;
      // JupyterLab takes two saves at once for a change that another program made to the file.
      const saveAgain = () => isFileBehind && !isSaving && timer === null && context.save();
      const store = async () => {
        if (state.running) return; // its pause will come by here
        const own = timer, forms = await kernel.ask({ ask: "stored" }).catch(() => null);
        if (own !== timer || this.isDisposed) return;
        timer = null;
        if (!forms) return;
        this.stored = forms[MIME].gzip;
        model.setData({ data: { ...model.data, ...forms } });
        saveAgain();
      };
      state.onLoad = () => {
        clearTimeout(timer);
        timer = setTimeout(store, STORING_MS);
      };
      context.saveState.connect((_, saving) => {
        isSaving = saving === "started";
        if (isSaving) isFileBehind = timer !== null;
        else if (saving === "completed") saveAgain();
      }, this);
    }
  }

  class HistoryOutput extends Widget {
    constructor(findPanel) {
      super();
      this.findPanel = findPanel;
    }

    /** It comes again and again while training runs. */
    async renderModel({ data, trusted }) {
      const turn = (this.turn = {}), { Timeline, css, kernelThrough, unpack } = await loadViewer();
      try {
        const doc = await unpack(data[HISTORY_MIME]);
        if (turn !== this.turn || this.isDisposed) return;
        if (this.timeline) this.timeline.load(doc);
        else this.timeline = new Timeline(this.node, doc, { css });
      } catch (error) {
        this.node.textContent = error.message;
        return;
      }
      const commId = trusted && data[WIDGET_MIME]?.model_id, panel = commId && this.findPanel();
      if (!panel) return;
      whenKernelGoes(panel, this, () => this.timeline.connect(null));
      hasWidget(panel, commId).then((isThere) => { // not awaited, as the kernel may be busy
        if (isThere) this.timeline.connect(kernelThrough((request) => askWidget(panel, commId, request)));
      }, () => {});
    }

    dispose() {
      this.timeline?.dispose();
      super.dispose();
    }
  }

  class SavedSymbol extends View {
    constructor(context, contents) {
      super();
      Object.assign(this, { context, contents });
      context.ready.then(() => this.watch());
    }

    async ask(shapes) {
      const settings = ServerConnection.makeSettings();
      const address = `${settings.baseUrl}nbnet/symbol?${new URLSearchParams({ path: this.context.path, shapes })}`;
      const response = await ServerConnection.makeRequest(address, {}, settings);
      const body = await response.json().catch(() => ({ error: "nbnet is not installed where the Jupyter server runs." }));
      if (!response.ok || body.error) throw new Error(body.error ?? body.message);
      return (await loadViewer()).unpack(body);
    }

    /** Nothing tells a document that its file was exported again. */
    async watch() {
      for (let drawn = null; !this.isDisposed; await new Promise((resolve) => setTimeout(resolve, WATCHING_MS))) {
        if (drawn && (!this.isVisible || document.hidden)) continue;
        const file = await this.contents.get(this.context.path, { content: false }).catch(() => null);
        if (!file || drawn === (drawn = `${file.last_modified} ${file.size}`)) continue;
        if (this.viewer) this.viewer.reshape();
        else await this.show(() => this.ask(""), { fill: true, shaper: this });
      }
    }
  }

  class SymbolFactory extends documents.ABCWidgetFactory {
    constructor(contents, name, fileType, modelName) {
      super({ name, modelName, fileTypes: [fileType], defaultFor: [fileType], readOnly: true });
      this.contents = contents;
    }

    createNewWidget(context) { return new documents.DocumentWidget({ content: new SavedSymbol(context, this.contents), context }); }
  }

  return [{
    id: "nbnet:debugger",
    description: "Draws nbnet's graphs and recorded runs, and opens saved symbols and ONNX models.",
    autoStart: true,
    requires: [IRenderMimeRegistry, INotebookTracker],
    activate(app, registry, notebooks) {
      // Cards and plots carry these too, but a notebook that is not trusted drops their copies.
      for (const name of PAGE_STYLE_SHEETS) {
        document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL(name, import.meta.url) }));
      }
      // Safe, since the viewer makes only text of what it is given; and ranked above the widget.
      for (const [mime, Renderer] of [[MIME, Output], [HISTORY_MIME, HistoryOutput]]) {
        registry.addFactory({
          safe: true, mimeTypes: [mime],
          createRenderer: ({ resolver }) => new Renderer(() => notebooks.find((panel) => panel.context.urlResolver === resolver)),
        }, -10);
      }
      app.docRegistry.addFileType({ name: "nbnet-symbol", extensions: [".json"], pattern: "^.*-symbol\\.json$", mimeTypes: ["application/json"] });
      app.docRegistry.addFileType({ name: "nbnet-onnx", extensions: [".onnx"], fileFormat: "base64", mimeTypes: ["application/octet-stream"] });
      app.docRegistry.addWidgetFactory(new SymbolFactory(app.serviceManager.contents, "nbnet graph", "nbnet-symbol", "text"));
      app.docRegistry.addWidgetFactory(new SymbolFactory(app.serviceManager.contents, "nbnet ONNX graph", "nbnet-onnx", "base64"));
    },
  }];
}
