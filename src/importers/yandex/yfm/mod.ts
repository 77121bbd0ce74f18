export { convertYfm, type YfmConversionOptions, type YfmConversionResult } from "./convert_yfm.ts";
export { formatMarkdownLink } from "./inline.ts";
