export { handleWebRequest, type RequestAuth } from "./app.ts";
