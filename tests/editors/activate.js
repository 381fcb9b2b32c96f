// Run in the extension's folder. Activates it in a stand-in for VS Code, and prints what happens.
const Module = require("module");

const events = [];
let grantTrust;
const standIns = {
  vscode: {
    workspace: {
      isTrusted: process.argv[2] === "trusted",
      workspaceFolders: [{ uri: { fsPath: "project" } }],
      getConfiguration: (section) => ({
        get: (key) => manifest.contributes.configuration.properties[`${section}.${key}`].default,
      }),
      onDidGrantWorkspaceTrust: (listener) => (grantTrust = listener),
    },
  },
  "vscode-languageclient/node": {
    LanguageClient: class {
      constructor(id, name, { command, args, options }) {
        this.start = () => events.push([options.cwd, command, ...args].join(" "));
        this.stop = () => events.push("stop");
      }
    },
  },
};
const load = Module._load;
Module._load = (name, ...rest) => standIns[name] ?? load(name, ...rest);

const local = Module.createRequire(process.cwd() + "/");
const manifest = local("./package.json");
const extension = local(manifest.main);
extension.activate({ subscriptions: [] }).then(() => {
  events.push("active");
  grantTrust?.();
  extension.deactivate();
  console.log(JSON.stringify(events));
});
