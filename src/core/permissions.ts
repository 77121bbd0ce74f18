/**
 * By default each thread's young generation grows to 64 MB. This limit takes a quarter off the peak memory of an import,
 * for about 5% more CPU time. Limiting the old generation's growth as well saves less and slows every large operation.
 */
const V8_HEAP_FLAGS = "--v8-flags=--max-semi-space-size=4";

const COMMON_RUNTIME_FLAGS: readonly string[] = [
  "--no-prompt",
  // `request.signal` is the only notification of a client disconnect, and reading it prints a warning without this
  // flag. deno.json sets the same option for runs inside the repository.
  "--unstable-no-legacy-abort",
  // Without this flag, Deno reads every dynamically imported module at start-up, which is most of dist/.
  "--unstable-lazy-dynamic-imports",
  // Any `--deny-*` flag, including `--deny-import`, would revoke what only `--allow-all` grants.
  "--no-remote",
  // Deno has no narrower permission for /proc/net/tcp, which identifies a loopback client's OS user, or for a Windows
  // UNC path such as \\wsl$. The native ONNX runtime needs FFI, which bypasses every other permission.
  "--allow-all",
];

/** The runtime flags of the compiled binary, on every platform. */
export const COMPILED_RUNTIME_FLAGS: readonly string[] = [...COMMON_RUNTIME_FLAGS, V8_HEAP_FLAGS];

/**
 * The flags of `deno run`, used by the installed command, the npm package and the tests. Deno caches a module's bytecode
 * before it runs, so without `--no-lazy` each process compiles the functions that it calls, which is 15% of a hook's
 * time. A compiled binary caches no dynamically imported module, and would be slower with that flag.
 */
export const RUNTIME_FLAGS: readonly string[] = [...COMMON_RUNTIME_FLAGS, `${V8_HEAP_FLAGS},--no-lazy`];
