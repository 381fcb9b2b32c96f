// Run in the extension's folder. Reads texts as JSON, and prints each character's innermost scope.
const fs = require("fs");
const local = require("module").createRequire(process.cwd() + "/");
const oniguruma = local("vscode-oniguruma");
const textmate = local("vscode-textmate");

function scopes(grammar, text) {
  let state = textmate.INITIAL;
  return text.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    const inLine = tokens.flatMap((token) =>
      [...line.slice(token.startIndex, token.endIndex)].map(() => token.scopes.at(-1)),
    );
    return [...inLine, "newline"];
  }).slice(0, -1);
}

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(local.resolve("vscode-oniguruma/release/onig.wasm")));
  const [{ path, scopeName }] = local("./package.json").contributes.grammars;
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(path, "utf8"), path),
  });
  const grammar = await registry.loadGrammar(scopeName);
  const texts = JSON.parse(fs.readFileSync(0, "utf8"));
  console.log(JSON.stringify(texts.map((text) => scopes(grammar, text))));
}

main();
