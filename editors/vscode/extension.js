const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function start() {
  const server = {
    command: workspace.getConfiguration("flowc").get("path"),
    args: ["lsp"],
    options: { cwd: workspace.workspaceFolders?.[0]?.uri.fsPath },
  };
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "flow" }));
  client = new LanguageClient("flowc", "flowc", server, { documentSelector });
  return client.start();
}

// The server imports the workspace's Python, so it waits for the user's trust.
exports.activate = async (context) => {
  if (workspace.isTrusted) {
    await start();
  } else {
    context.subscriptions.push(workspace.onDidGrantWorkspaceTrust(start));
  }
};

exports.deactivate = () => client?.stop();
