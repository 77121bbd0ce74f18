import { globSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { PARSED_LANGUAGES } from "../citations/languages/registry.ts";
import { computeSha256 } from "../core/mod.ts";
import { type McpTool, type Tool, TOOL_SET_LOADERS, type ToolManifest } from "../mcp/mod.ts";
import { toJsonSchema } from "../operations/mod.ts";
import { bundleEntries, minifyScripts, REPOSITORY_ROOT } from "./bundle.ts";

/** Writes the gzipped browser scripts, styles and images, and their `index.json`, to `web/` in `assetsDirectory`. */
export async function buildBrowserAssets(assetsDirectory: string): Promise<void> {
  const webDirectory = join(assetsDirectory, "web");
  mkdirSync(webDirectory, { recursive: true });
  await bundleEntries(["src/web/client/main.ts"], webDirectory, "browser");
  await minifyScripts(webDirectory);
  const files = new Map(
    readdirSync(webDirectory).map((name) => [name, readFileSync(join(webDirectory, name), "utf8")]),
  );
  for (const name of files.keys()) rmSync(join(webDirectory, name));
  for (const name of ["icon.svg", "theme.js"]) files.set(name, readSource(`static/${name}`));
  files.set("wiki.css", buildStyleSheet());

  for (const [name, text] of files) writeFileSync(join(webDirectory, `${name}.gz`), gzipSync(text, { level: 9 }));
  const version = computeSha256([...files.values()].map(computeSha256).sort().join()).slice(0, 12);
  writeFileSync(join(webDirectory, "index.json"), JSON.stringify({ version, names: [...files.keys()] }));
}

/** Concatenates our style sheets and Temml's, and replaces each `icon(name)` with a data URL of that Lucide icon. */
function buildStyleSheet(): string {
  const { resolve } = createRequire(import.meta.url);
  const css = globSync("static/css/*.css", { cwd: REPOSITORY_ROOT }).sort().map(readSource).join("");
  // The Content-Security-Policy blocks fonts. Temml's has only the script capitals and the prime.
  const mathCss = readFileSync(resolve("temml/dist/Temml-Local.css"), "utf8")
    .replace(/\/\*.*?\*\/|@font-face \{[^}]*\}|font-family: "?Temml"?;/gs, "");
  return `${css}@layer base {${mathCss}}`.replace(/\bicon\(([a-z\d-]+)\)/g, (_, name) => {
    const svg = readFileSync(resolve(`lucide-static/icons/${name}.svg`), "utf8").replace(/class="[^"]*"/, "");
    return `url('data:image/svg+xml,${svg.replace(/\s+/g, " ").trim()}')`;
  });
}

function readSource(path: string): string {
  return readFileSync(join(REPOSITORY_ROOT, path), "utf8");
}

/** Copies the tree-sitter runtime, its license and each supported grammar to `grammars/` in `assetsDirectory`. */
export async function copyGrammars(assetsDirectory: string): Promise<void> {
  const packageDirectory = dirname(createRequire(import.meta.url).resolve("@vscode/tree-sitter-wasm"));
  const grammarsDirectory = join(assetsDirectory, "grammars");
  await Deno.mkdir(grammarsDirectory, { recursive: true });
  const runtimeScript = await Deno.readTextFile(join(packageDirectory, "tree-sitter.js"));
  await Deno.writeTextFile(join(grammarsDirectory, "tree-sitter.mjs"), convertRuntimeToModule(runtimeScript));
  await Promise.all([
    ["tree-sitter.wasm", "tree-sitter.wasm"],
    ["../LICENSE", "LICENSE"],
    ...PARSED_LANGUAGES.map(({ grammar }) => [`tree-sitter-${grammar}.wasm`, `${grammar}.wasm`]),
  ].map(([source, target]) => Deno.copyFile(join(packageDirectory, source), join(grammarsDirectory, target))));
}

/**
 * Wraps tree-sitter's UMD `script` as an ES module that runs as in a browser. As a Node module it loads node:module,
 * node:fs and node:process, which takes about as long as all of `wiki -version`.
 */
function convertRuntimeToModule(script: string): string {
  return [
    "const process = undefined, document = { currentScript: { src: import.meta.url } };",
    "const exports = {}, module = { exports };",
    script,
    "export default module.exports;",
  ].join("\n");
}

/**
 * Writes the precomputed `tools/list` payload of each tool set to `tools.json`. Computing it at startup imports every
 * operation, which adds 45 ms of CPU to about 180 ms and fails the requirement to start twice as fast as
 * `@ai-devkit/memory`.
 */
export async function writeToolManifests(assetsDirectory: string): Promise<void> {
  const manifests: Record<string, ToolManifest> = {};
  for (const [toolSetName, loadToolSet] of Object.entries(TOOL_SET_LOADERS)) {
    const { instructions, tools } = await loadToolSet();
    manifests[toolSetName] = {
      instructions,
      tools: tools.map((tool) => ({ role: tool.op.role, listing: toToolListing(tool) })),
    };
  }
  await Deno.writeTextFile(join(assetsDirectory, "tools.json"), JSON.stringify(manifests));
}

function toToolListing(
  {
    name,
    op,
    listedFields,
    hiddenFields,
    fieldOverrides = {},
    fieldAliases = {},
    destructive = false,
    idempotent = false,
  }: McpTool,
): Tool {
  const schema = toJsonSchema(op.input);
  const properties = Object.fromEntries(
    (listedFields ?? Object.keys(schema.properties!).filter((field) => !hiddenFields?.includes(field))).map((field) => {
      const { minimum: _, default: defaultValue, ...property } = {
        ...schema.properties![field],
        ...fieldOverrides[field],
      };
      return [fieldAliases[field] ?? field, defaultValue ? { ...property, default: defaultValue } : property];
    }),
  );
  const readOnly = op.role === "read";
  return {
    name,
    description: op.description,
    inputSchema: {
      type: "object",
      properties,
      required: schema.required?.map((field) => fieldAliases[field] ?? field),
    },
    annotations: {
      readOnlyHint: readOnly,
      destructiveHint: destructive,
      idempotentHint: readOnly || idempotent,
      openWorldHint: false,
    },
  };
}
