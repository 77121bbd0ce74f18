// A model server that plays a fixed list of tool calls, in the Anthropic, OpenAI Responses and Gemini wire formats.

/** The text that marks the test's prompt. A request without it or without tools, such as for a title, takes no step. */
export const PROMPT_MARKER = "scripted-task";

const FINAL_TEXT = "Finished.";

/**
 * Starts the server on loopback. `calls` are `{name, input}`, with a string `input` for a freeform tool. Each request of
 * the conversation is recorded as `{body, state}`, where `state` is the result of `readState` at that time.
 */
export function startMockModel(calls, readState) {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    const createEvents = WIRE_FORMATS.find(([suffix]) => pathname.endsWith(suffix))?.[1];
    if (!createEvents) return Response.json({}, { status: 404 });
    const json = await request.text();
    const isScripted = json.includes(PROMPT_MARKER) && json.includes('"tools":[{');
    const call = isScripted ? calls[requests.length] : undefined;
    if (isScripted) requests.push({ body: JSON.parse(json), state: readState() });
    const events = createEvents(call, crypto.randomUUID().replaceAll("-", ""));
    const lines = events.map((event) =>
      `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
    );
    return new Response(lines.join(""), { headers: { "content-type": "text/event-stream" } });
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

function createAnthropicEvents(call, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta, stopReason] = call
    ? [
      { type: "tool_use", id, name: call.name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
      "tool_use",
    ]
    : [{ type: "text", text: "" }, { type: "text_delta", text: FINAL_TEXT }, "end_turn"];
  return [
    { type: "message_start", message: { type: "message", id, role: "assistant", model: "mock", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: stopReason }, usage },
    { type: "message_stop" },
  ];
}

function createResponsesEvents(call, id) {
  const item = call
    ? { type: "custom_tool_call", call_id: id, ...call }
    : { type: "message", id, role: "assistant", content: [{ type: "output_text", text: FINAL_TEXT }] };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id } },
  ];
}

function createGeminiEvents(call) {
  const parts = [call ? { functionCall: { name: call.name, args: call.input } } : { text: FINAL_TEXT }];
  return [{ candidates: [{ finishReason: "STOP", content: { role: "model", parts } }] }];
}

const WIRE_FORMATS = [
  ["/messages", createAnthropicEvents],
  ["/responses", createResponsesEvents],
  [":streamGenerateContent", createGeminiEvents],
];
