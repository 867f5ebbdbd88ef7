import type { Hook } from "../controller/hook.ts";
import { tuneEngine } from "../server/engine.ts";
import { startServer } from "../server/server.ts";
import { SetupError } from "../server/settings.ts";

/** Serves until SIGTERM or SIGINT, and resolves to the exit code. */
export async function serve(hooks: readonly Hook[]): Promise<number> {
  tuneEngine();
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
