// TypeScript 7 is not used: it parses in a native process, which its synchronous API cannot reach under Deno.
import ts from "typescript";

/** Returns `{ symbol: syntax tree }` for the TypeScript or JavaScript file at `path`, from the TypeScript parser. */
export function parseTypeScriptSymbols(path) {
  const symbols = Object.create(null);
  const addSymbol = (name, node) => symbols[name] = (symbols[name] ?? "") + serializeNode(node);
  for (const node of ts.createSourceFile(path, Deno.readTextFileSync(path), ts.ScriptTarget.Latest).statements) {
    if (ts.isVariableStatement(node)) {
      for (const { name } of node.declarationList.declarations) if (ts.isIdentifier(name)) addSymbol(name.text, node);
    }
    if (!node.name || !ts.isIdentifier(node.name)) continue;
    addSymbol(node.name.text, node);
    for (const member of ts.isClassDeclaration(node) ? node.members : []) {
      const name = ts.isConstructorDeclaration(member) ? "constructor" : member.name?.text;
      if (name) addSymbol(`${node.name.text}.${name}`, member);
    }
  }
  return symbols;
}

function serializeNode(node) {
  if (ts.isParenthesizedExpression(node)) return serializeNode(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return serializeNode(node.type);
  if (ts.isEmptyStatement(node) || ts.isSemicolonClassElement(node)) return "";
  const flags = node.flags & (ts.NodeFlags.BlockScoped | ts.NodeFlags.OptionalChain);
  const parts = [node.kind, flags, node.operator, node.token, node.isTypeOnly, JSON.stringify(node.text)];
  ts.forEachChild(node, (child) => void parts.push(serializeNode(child)));
  return `(${parts.filter(Boolean)})`;
}
