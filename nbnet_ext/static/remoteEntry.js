// The JupyterLab plug-in's loader. JupyterLab expects a module-federation container, which a
// bundler would write: it calls init(shared modules), and then get() for the plug-ins.
(() => {
  const base = document.currentScript.src;
  let scope;
  const shared = async (name) => (await Object.values(scope[name])[0].get())();
  (window._JUPYTERLAB ??= {}).nbnet = {
    init(modules) { scope = modules; },
    async get() {
      const plugins = await (await import(new URL("lab.js", base))).plugins(shared);
      return () => ({ __esModule: true, default: plugins });
    },
  };
})();
