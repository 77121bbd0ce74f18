import { Buffer } from "node:buffer";
import { writeTree } from "../sync/directory_fixtures.ts";

// Field numbers and element types are defined in onnx.proto.
const [FLOAT, INT64] = [1, 7];

const encodeVarint = (value) => value < 128 ? [value] : [value % 128 + 128, ...encodeVarint(value >> 7)];

/** Encodes a protobuf message from `[fieldNumber, value]` pairs. A value is an integer, a string or bytes. */
function encodeMessage(...fields) {
  return Buffer.concat(fields.map(([fieldNumber, value]) => {
    if (typeof value === "number") return Buffer.from([...encodeVarint(fieldNumber * 8), ...encodeVarint(value)]);
    const bytes = Buffer.from(value);
    return Buffer.from([...encodeVarint(fieldNumber * 8 + 2), ...encodeVarint(bytes.length), ...bytes]);
  }));
}

const encodeTensorInfo = (name, type) => encodeMessage([1, name], [2, encodeMessage([1, encodeMessage([1, type])])]);

/** Writes a lookup-table ONNX model to `directory`. The words of each of `synonymGroups` have the same embedding. */
export function writeTinyModel(directory, synonymGroups) {
  // `wiki model` rejects a model that embeds its sample texts identically. These words occur in two of the samples.
  const groups = [...synonymGroups, ["build"], ["cup"]];
  const words = ["[UNK]", ...groups.flat()];
  const rows = words.flatMap((word) => [0.01, ...groups.map((group) => +group.includes(word))]);
  const table = [
    [1, words.length],
    [1, groups.length + 1],
    [2, FLOAT],
    [8, "table"],
    [9, Float32Array.from(rows).buffer],
  ];
  const graph = encodeMessage(
    [1, encodeMessage([1, "table"], [1, "input_ids"], [2, "last_hidden_state"], [4, "Gather"])],
    [2, "tiny"],
    [5, encodeMessage(...table)],
    [11, encodeTensorInfo("input_ids", INT64)],
    // Unused by the graph. Texts are batched only for a model with this input.
    [11, encodeTensorInfo("attention_mask", INT64)],
    [12, encodeTensorInfo("last_hidden_state", FLOAT)],
  );
  const vocab = Object.fromEntries(words.map((word, id) => [word, id]));
  writeTree(directory, {
    "model.onnx": encodeMessage([1, 8], [7, graph], [8, encodeMessage([2, 17])]),
    "tokenizer.json": JSON.stringify({
      added_tokens: [],
      normalizer: { type: "Lowercase" },
      pre_tokenizer: { type: "BertPreTokenizer" },
      model: { type: "WordPiece", unk_token: "[UNK]", continuing_subword_prefix: "##", vocab },
      post_processor: null,
      decoder: null,
    }),
  });
}
