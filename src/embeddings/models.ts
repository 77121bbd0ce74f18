// Entry point for the model clients. The ONNX runtime and the tokenizer load only in the worker.
export * from "./hybrid_score.ts";
export * from "./local_model.ts";
export * from "./model.ts";
export * from "./model_files.ts";
export * from "./remote_model.ts";
export * from "./vector.ts";
