import { setFlagsFromString } from "node:v8";
import type { Hook } from "../controller/hook.ts";
import { startServer } from "../server/server.ts";
import { SetupError } from "../server/settings.ts";

/** Serves until SIGTERM or SIGINT, and resolves to the exit code. */
export async function serve(hooks: readonly Hook[]): Promise<number> {
  // These flags save memory, and Node accepts none of them in NODE_OPTIONS.
  // Optimizing undici's HTTP parser, which is WebAssembly, takes about 30 MB for a moment.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  // Little outlives a call, so collecting the old heap sooner costs little.
  setFlagsFromString("--heap-growing-percent=30");
  // The listeners stay: npm and a terminal can each pass on the same signal, and the second must not cut calls off.
  const signalled = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  try {
    const server = await startServer({ hooks, env: process.env });
    await signalled;
    await server.close();
    return 0;
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    console.error(`coder-sync cannot start.\n${error.message}`);
    return 1;
  }
}
