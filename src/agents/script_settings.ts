import pluginScript from "../../static/plugins/opencode.js" with { type: "text" };

// opencode is configured by a JavaScript plugin. Its first statement has the server and hook entries as JSON.

const SETTINGS_PATTERN = /^const settings = (\{[^]*?^\});\r?$/m;

/** Returns the settings in `text`, the content of `file`. Throws if `file` is a script that setup did not write. */
export function extractSettings(file: string, text: string): string {
  if (!file.endsWith(".js") || !text) return text;
  const json = SETTINGS_PATTERN.exec(text)?.[1];
  if (!json) throw new Error("setup did not write it; rename or delete it");
  return json;
}

/** The inverse of `extractSettings`. */
export function embedSettings(file: string, settingsText: string): string {
  return file.endsWith(".js") ? `const settings = ${settingsText.trim()};\n\n${pluginScript}` : settingsText;
}
