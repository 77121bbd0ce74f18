export { readClip } from "./read_clip.ts";
export { getClipPath, saveClip, type SaveClipResult } from "./save_clip.ts";
