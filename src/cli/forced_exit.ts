import { logMessage } from "../core/mod.ts";

/**
 * Has the kernel terminate this process with SIGALRM after `timeoutSeconds`. Unlike a timer, that also ends a blocked
 * synchronous call. Does nothing except on Linux with glibc.
 */
export function scheduleForcedExit(timeoutSeconds: number): void {
  if (Deno.build.os !== "linux") return;
  try {
    Deno.dlopen("libc.so.6", { alarm: { parameters: ["u32"], result: "u32" } }).symbols.alarm(timeoutSeconds);
  } catch (error) {
    logMessage("debug", `cannot schedule SIGALRM: ${(error as Error).message}`);
  }
}
